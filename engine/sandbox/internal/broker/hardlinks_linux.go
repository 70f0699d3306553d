package broker

import (
	"io"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/engine/policy"
)

// maxOwnLinks bounds Broker.ownLinks. A write to a file that is linked after that is held.
const maxOwnLinks = 100_000

// fileID includes the creation time, because a file system reuses inode numbers.
type fileID struct {
	device, inode uint64
	created       unix.StatxTimestamp
}

func getFileID(e *entry) fileID {
	var stat unix.Statx_t
	_ = unix.Statx(e.dir, e.name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat) // zero where it is not kept
	return fileID{device: e.stat.Dev, inode: e.stat.Ino, created: stat.Btime}
}

// recordOwnLink notes that every name of source, which is about to be linked, is one that this sandbox may write.
func (c *call) recordOwnLink(source *entry) {
	isOnlyName := source.file < 0 && source.stat.Nlink == 1 && c.rules.evaluate(source.path).level == unprotected
	if isOnlyName && len(c.broker.ownLinks) < maxOwnLinks {
		c.broker.ownLinks[getFileID(source)] = true
	}
}

// hasUnknownLinks reports whether a change to e could also change a file outside the sandbox, or a protected one.
func (c *call) hasUnknownLinks(e *entry) bool {
	return e.hasType(unix.S_IFREG) && e.stat.Nlink > 1 && c.rules.findZone(e.path) == brokeredZone && !c.broker.ownLinks[getFileID(e)]
}

// isInstalledPackageFile reports whether path is where pnpm, bun and uv link files from the host's caches.
func isInstalledPackageFile(path string) bool {
	return strings.Contains(path, "/node_modules/") || strings.Contains(path, "/site-packages/")
}

// separateLinks keeps a change to e from reaching the file's other hard links. A package's file is replaced
// with a copy. Any other link may be deliberate, so a change of content is held for approval.
func (c *call) separateLinks(e *entry, operation Operation) error {
	switch {
	case !c.hasUnknownLinks(e):
		return nil
	case e.file < 0 && isInstalledPackageFile(e.path):
		return c.replaceWithCopy(e)
	case operation == Chmod:
		return nil
	}
	rule := policy.BuiltIn(policy.Protected, "a file that has other hard links", e.path)
	return c.authorize(protection{ask, policy.Access{Effect: policy.Protected, By: rule}}, Request{Path: e.path, Operation: operation})
}

func (c *call) replaceWithCopy(e *entry) error {
	file, err := c.openRegularFile(e)
	if err != nil {
		return err
	}
	defer file.Close()
	return publishFile(e, io.LimitReader(file, e.stat.Size), e.stat.Mode, []unix.Timespec{e.stat.Atim, e.stat.Mtim}, 0)
}
