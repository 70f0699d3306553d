package broker

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/engine/sandbox/internal/plan"
)

const (
	maxContentBytes = 1 << 20
	// temporaryPrefix starts the name of a copy that is being published. No sandbox may write to such a name.
	temporaryPrefix = ".paddock-publish-"
)

func (c *call) openRegularFile(e *entry) (*os.File, error) {
	pinnedPath, err := c.pinFile(e)
	if err != nil {
		return nil, err
	}
	return os.OpenFile(pinnedPath, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

// readContent returns a file's content or a link's target, or nil if it is hidden, unreadable or larger than maxContentBytes.
func (c *call) readContent(e *entry) *string {
	if e.hasType(unix.S_IFLNK) {
		target, _ := c.readLink(e.getFD(), e.name)
		return &target
	}
	if !e.hasType(unix.S_IFREG) || e.stat.Size > maxContentBytes || !c.rules.At(e.path).Visible() {
		return nil
	}
	file, err := c.openRegularFile(e)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxContentBytes+1))
	if err != nil || len(data) > maxContentBytes {
		return nil
	}
	return new(string(data))
}

// isInert reports whether request writes one of git's own files and changes nothing that git would run.
func (c *call) isInert(target *entry, request Request) bool {
	oldContent := ""
	switch {
	case request.NewContent == nil || !c.rules.isGitMetadata(target.path):
		return false
	case target.hasType(unix.S_IFREG) && request.OldContent != nil:
		oldContent = *request.OldContent
	case target.exists:
		return false
	}
	return plan.IsInertGitFile(target.path, oldContent, *request.NewContent)
}

// publishCopy puts a new file with the content, mode and times of source at target.
func (c *call) publishCopy(source, target *entry, renameFlags uint) error {
	times := []unix.Timespec{source.stat.Atim, source.stat.Mtim}
	if c.content != nil {
		return publishFile(target, strings.NewReader(*c.content), source.stat.Mode, times, renameFlags)
	}
	file, err := c.openRegularFile(source)
	if err != nil {
		return err
	}
	defer file.Close()
	return publishFile(target, io.LimitReader(file, source.stat.Size), source.stat.Mode, times, renameFlags)
}

// publishFile replaces target atomically. times may be nil.
func publishFile(target *entry, content io.Reader, mode uint32, times []unix.Timespec, renameFlags uint) error {
	name := temporaryPrefix + rand.Text()
	fd, err := unix.Openat(target.dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = io.Copy(file, content)
	err = errors.Join(err, unix.Fchmod(fd, mode&0o777), file.Close())
	if err == nil && times != nil {
		err = unix.UtimesNanoAt(target.dir, name, times, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err == nil {
		err = unix.Renameat2(target.dir, name, target.dir, target.name, renameFlags)
	}
	if err != nil {
		_ = unix.Unlinkat(target.dir, name, 0)
	}
	return err
}
