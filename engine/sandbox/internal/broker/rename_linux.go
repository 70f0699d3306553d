package broker

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/engine/policy"
	"paddock/engine/safefile"
	"paddock/engine/sandbox/internal/plan"
)

// The limits of the search in a renamed directory. Past them, the rename fails with EXDEV, on which mv copies.
const (
	maxScannedEntries = 2_000_000
	maxScanDepth      = 128
)

// resolvePair resolves the two paths of a rename or link that the broker must make.
func (c *call) resolvePair(followsSource bool) (source, target *entry, err error) {
	source, err = c.resolve(c.source, followsSource)
	switch {
	case err != nil:
		return nil, nil, c.handleResolveError(c.source, err)
	case !source.exists:
		return nil, nil, unix.ENOENT
	case source.hasDotName:
		return nil, nil, errContinue
	}
	target, err = c.resolve(c.path, false)
	switch {
	case err != nil:
		return nil, nil, c.handleResolveError(c.path, err)
	case target.hasDotName:
		return nil, nil, errContinue
	case (source.needsDirectory || target.needsDirectory) && !source.hasType(unix.S_IFDIR):
		return nil, nil, unix.ENOTDIR
	case c.rules.findMount(source.path) != c.rules.findMount(target.path) && getMountID(source.getFD(), "") != getMountID(target.dir, ""):
		return nil, nil, unix.EXDEV
	}
	if err := c.checkBrokered(target); err != nil {
		return nil, nil, err
	}
	return source, target, c.checkBrokered(source)
}

func (c *call) rename() error {
	if c.flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return unix.EINVAL
	}
	source, target, err := c.resolvePair(false)
	isExchange := c.flags&unix.RENAME_EXCHANGE != 0
	switch {
	case err != nil:
		return err
	case target.exists && c.flags&unix.RENAME_NOREPLACE != 0:
		return unix.EEXIST
	case !target.exists && isExchange:
		return unix.ENOENT
	case source.path == target.path:
		return nil
	}
	if err := c.require(c.rules.evaluate(source.path), Request{Path: source.path, Operation: Delete}); err != nil {
		return err
	}
	needsCopy, err := c.requireArrival(source, target, Rename)
	if err == nil && isExchange {
		var reverseNeedsCopy bool
		reverseNeedsCopy, err = c.requireArrival(target, source, Rename)
		if err == nil && (needsCopy || reverseNeedsCopy) {
			return unix.EINVAL // as on a file system without RENAME_EXCHANGE
		}
	}
	switch {
	case err != nil:
		return err
	case len(c.pending) > 0:
		return errHeld
	case !needsCopy:
		return unix.Renameat2(source.dir, source.name, target.dir, target.name, uint(c.flags))
	}
	if err := c.publishCopy(source, target, uint(c.flags)); err != nil {
		return err
	}
	return unix.Unlinkat(source.dir, source.name, 0)
}

func (c *call) link() error {
	if c.flags&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return unix.EINVAL
	}
	source, target, err := c.resolvePair(c.flags&unix.AT_SYMLINK_FOLLOW != 0)
	switch {
	case err != nil:
		return err
	case target.exists:
		return unix.EEXIST
	case source.hasType(unix.S_IFDIR):
		return unix.EPERM
	case source.file >= 0 && getMountID(source.file, "") != getMountID(target.dir, ""):
		return unix.EXDEV
	}
	// A second name would make a protected file writable.
	if source.stat.Nlink > 0 {
		if err := c.require(c.rules.evaluate(source.path), Request{Path: source.path, Operation: Link}); err != nil {
			return err
		}
	}
	needsCopy, err := c.requireArrival(source, target, Link)
	switch {
	case err != nil:
		return err
	case len(c.pending) > 0:
		return errHeld
	case needsCopy:
		return c.publishCopy(source, target, unix.RENAME_NOREPLACE)
	case source.file >= 0:
		return unix.Linkat(unix.AT_FDCWD, formatOwnFDPath(source.file), target.dir, target.name, unix.AT_SYMLINK_FOLLOW)
	}
	c.recordOwnLink(source)
	return unix.Linkat(source.dir, source.name, target.dir, target.name, 0)
}

// requireArrival checks that source may appear at target. needsCopy is set for a regular file that becomes
// protected, since the sandbox may still have a descriptor or another link to it.
func (c *call) requireArrival(source, target *entry, operation Operation) (needsCopy bool, err error) {
	request := Request{Path: target.path, Operation: operation}
	switch {
	case source.hasType(unix.S_IFDIR):
		if err := c.require(c.rules.evaluate(target.path), request); err != nil {
			return false, err
		}
		return false, c.requireDescendants(source, target)
	case source.hasType(unix.S_IFLNK):
		request.NewContent = c.readContent(source)
		return false, c.require(c.rules.evaluateSymlink(target.path, ""), request)
	case !source.hasType(unix.S_IFREG):
		return false, c.require(c.rules.evaluateLocation(target.path), request)
	}
	p := c.rules.evaluate(target.path)
	if p.level == unprotected || p.level == denied {
		return false, c.require(p, request)
	}
	if c.content == nil {
		c.content = c.readContent(source)
	}
	request.OldContent = c.readContent(target)
	request.NewContent = c.content
	if p.level == ask && c.isInert(target, request) {
		return true, nil
	}
	return true, c.require(p, request)
}

// requireDescendants checks the paths whose protection changes when the directory source is renamed to target.
func (c *call) requireDescendants(source, target *entry) error {
	if c.rules.containsMount(source.path) {
		return unix.EBUSY
	}
	changesProtection := c.rules.renameChangesProtection(source.path, target.path)
	entryCount := 0
	return walkDirectory(source.dir, source.name, "", 0, func(relativePath string, fileType fs.FileMode) error {
		entryCount++
		if entryCount > maxScannedEntries {
			return unix.EXDEV
		}
		isGitFile := fileType != fs.ModeDir && strings.EqualFold(filepath.Base(relativePath), ".git")
		if !changesProtection && !isGitFile {
			return nil
		}
		oldPath := filepath.Join(source.path, relativePath)
		newPath := filepath.Join(target.path, relativePath)
		before := c.rules.evaluate(oldPath)
		if before.level > ask {
			if err := c.require(before, Request{Path: oldPath, Operation: Delete}); err != nil {
				return err
			}
		}
		var after protection
		switch fileType {
		case fs.ModeDir:
			after = c.rules.evaluateDirectory(newPath)
		case fs.ModeSymlink:
			after = c.rules.evaluateSymlink(newPath, "")
		case 0:
			after = c.rules.evaluate(newPath)
		default:
			after = c.rules.evaluateLocation(newPath)
		}
		// The sandbox has not written a file that its own name protects at both paths.
		if after.level == ask && before.level == ask && policy.RunsLater(relativePath) {
			return nil
		}
		// From its new directory, a .git file may lead to a git directory that nothing protects.
		if after.level == ask && isGitFile && fileType.IsRegular() {
			if content, err := safefile.ReadSmall(oldPath); err == nil && plan.IsInertGitFile(newPath, "", content) {
				return nil
			}
		}
		return c.require(after, Request{Path: newPath, Operation: Rename})
	})
}

// walkDirectory calls visit for each descendant of the directory name in parent, and follows no link.
func walkDirectory(parent int, name, prefix string, depth int, visit func(relativePath string, fileType fs.FileMode) error) error {
	if depth == maxScanDepth {
		return unix.EXDEV
	}
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	// The sandbox cannot have written in another user's unreadable directory, such as a container's volume.
	var stat unix.Stat_t
	if errors.Is(err, unix.EACCES) && unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && int(stat.Uid) != os.Geteuid() && stat.Mode&0o022 == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), formatOwnFDPath(fd))
	defer dir.Close()
	for {
		entries, err := dir.ReadDir(256)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for _, child := range entries {
			if err == nil {
				err = visit(prefix+child.Name(), child.Type())
			}
			if err == nil && child.IsDir() {
				err = walkDirectory(fd, child.Name(), prefix+child.Name()+"/", depth+1, visit)
			}
		}
		if err != nil {
			return err
		}
	}
}
