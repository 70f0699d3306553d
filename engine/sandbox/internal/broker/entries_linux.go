package broker

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// maxRemovedRepositories bounds Broker.removedRepositories.
const maxRemovedRepositories = 1024

// resolveNewEntry resolves c.path for a call that creates it in a brokered directory.
func (c *call) resolveNewEntry(isDirectory bool) (*entry, error) {
	e, err := c.resolve(c.path, false)
	switch {
	case err != nil:
		return nil, c.handleResolveError(c.path, err)
	case e.exists:
		return nil, unix.EEXIST
	case e.needsDirectory && !isDirectory:
		return nil, unix.ENOENT
	}
	return e, c.checkBrokered(e)
}

func (c *call) makeDirectory() error {
	c.operation = CreateDir
	e, err := c.resolveNewEntry(true)
	if err != nil {
		return err
	}
	if err := c.authorize(c.rules.evaluateDirectory(e.path), Request{Path: e.path, Operation: CreateDir}); err != nil {
		return err
	}
	if err := c.applyCallerUmask(); err != nil {
		return err
	}
	return unix.Mkdirat(e.dir, e.name, c.mode)
}

func (c *call) makeNode() error {
	if fileType := c.mode & unix.S_IFMT; fileType == unix.S_IFCHR || fileType == unix.S_IFBLK {
		return unix.EPERM
	}
	e, err := c.resolveNewEntry(false)
	if err != nil {
		return err
	}
	if err := c.authorize(c.rules.evaluateLocation(e.path), Request{Path: e.path, Operation: Create}); err != nil {
		return err
	}
	if err := c.applyCallerUmask(); err != nil {
		return err
	}
	return unix.Mknodat(e.dir, e.name, c.mode, 0)
}

func (c *call) makeSymlink() error {
	e, err := c.resolveNewEntry(false)
	if err != nil {
		return err
	}
	if err := c.authorize(c.rules.evaluateSymlink(e.path, c.text), Request{Path: e.path, Operation: Link, NewContent: &c.text}); err != nil {
		return err
	}
	return unix.Symlinkat(c.text, e.dir, e.name)
}

func (c *call) unlink() error {
	e, err := c.resolve(c.path, false)
	switch {
	case err != nil && c.rules.findZone(filepath.Clean(c.path)) == brokeredZone:
		return err
	case err != nil || e.hasDotName:
		return errContinue
	case !e.exists:
		return unix.ENOENT
	case e.hasType(unix.S_IFDIR) && c.flags == 0:
		return unix.EISDIR
	case !e.hasType(unix.S_IFDIR) && (e.needsDirectory || c.flags == unix.AT_REMOVEDIR):
		return unix.ENOTDIR
	}
	if err := c.checkBrokered(e); err != nil {
		return err
	}
	p := c.rules.evaluateDeletion(e, c.broker.removedRepositories)
	if p.level != unprotected {
		if err := c.authorize(p, Request{Path: e.path, Operation: Delete, OldContent: c.readContent(e)}); err != nil {
			return err
		}
	}
	if e.name == ".git" {
		if len(c.broker.removedRepositories) == maxRemovedRepositories {
			clear(c.broker.removedRepositories)
		}
		c.broker.removedRepositories[filepath.Dir(e.path)] = true
	}
	return unix.Unlinkat(e.dir, e.name, c.flags)
}

// authorizeFileChange handles the calls that Landlock may not cover, which the broker therefore makes wherever the file is.
// It returns a path to the file, through the sandbox's mount of it.
func (c *call) authorizeFileChange(operation Operation) (pinnedPath string, e *entry, err error) {
	e, err = c.resolve(c.path, c.flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	switch {
	case err != nil:
		return "", nil, c.handleResolveError(c.path, err)
	case !e.exists:
		return "", nil, unix.ENOENT
	case e.needsDirectory && !e.hasType(unix.S_IFDIR):
		return "", nil, unix.ENOTDIR
	case e.hasType(unix.S_IFLNK):
		return "", nil, unix.EOPNOTSUPP
	}
	p := c.rules.evaluate(e.path)
	switch zone := c.rules.findZone(e.path); {
	case zone == directZone || e.stat.Nlink == 0:
		p = protection{}
	case zone == closedZone && !p.access.Visible():
		p.level = denied
	case zone == closedZone:
		return "", nil, c.deny(e.path, p.access, unix.EROFS)
	case p.level == ask && c.isInertModeChange(e):
		p = protection{}
	}
	if err := c.authorize(p, Request{Path: e.path, Operation: operation}); err != nil {
		return "", nil, err
	}
	if err := c.separateLinks(e, operation); err != nil {
		return "", nil, err
	}
	pinnedPath, err = c.pinFile(e)
	return pinnedPath, e, err
}

// isInertModeChange reports whether a chmod neither enables nor disables anything. git init
// toggles the executable bit of a new config, to see whether the file system keeps it.
func (c *call) isInertModeChange(e *entry) bool {
	changedBits := (e.stat.Mode ^ c.mode) & 0o7777
	switch {
	case !c.setsMode:
		return false
	case e.hasType(unix.S_IFDIR):
		return c.mode&0o700 == 0o700 && changedBits&c.mode&0o022 == 0
	}
	return changedBits == 0 || changedBits == unix.S_IXUSR && filepath.Base(e.path) == "config" && c.rules.isGitMetadata(e.path)
}

func (c *call) changeMode() error {
	pinnedPath, _, err := c.authorizeFileChange(Chmod)
	if err != nil {
		return err
	}
	return unix.Chmod(pinnedPath, c.mode)
}

func (c *call) setAttribute() error {
	pinnedPath, _, err := c.authorizeFileChange(Chmod)
	if err != nil {
		return err
	}
	return unix.Setxattr(pinnedPath, c.text, c.value, c.attributeFlags)
}

func (c *call) truncate() error {
	pinnedPath, e, err := c.authorizeFileChange(Modify)
	if err != nil {
		return err
	}
	// The descriptor may be a read-only stream from the host, on a mount that is not the sandbox's.
	if e.file >= 0 && !canReopen(e, unix.O_WRONLY) {
		return unix.EACCES
	}
	return unix.Truncate(pinnedPath, c.length)
}

// checkTimestampChange keeps touch, which falls back to utimensat, from reporting success after a denied open.
// It is not a boundary: the call continues in the kernel, and a file's times run nothing.
func (c *call) checkTimestampChange() error {
	e, err := c.resolve(c.path, c.flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	if err != nil || !e.hasType(unix.S_IFREG) {
		return errContinue
	}
	if err := c.checkBrokered(e); err != nil {
		return err
	}
	if err := c.authorize(c.rules.evaluate(e.path), Request{Path: e.path, Operation: Modify}); err != nil {
		return err
	}
	return errContinue
}
