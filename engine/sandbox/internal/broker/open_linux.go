package broker

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox/internal/plan"
)

// tmpfileFlag is O_TMPFILE without O_DIRECTORY.
const tmpfileFlag = unix.O_TMPFILE &^ unix.O_DIRECTORY

func (c *call) open() error {
	err := c.openOnce()
	// The host or an unbrokered call has created the file since it was resolved.
	if errors.Is(err, unix.EEXIST) && c.flags&unix.O_EXCL == 0 {
		return c.openOnce()
	}
	return err
}

func (c *call) openOnce() error {
	isExclusive := c.flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	changesContent := c.opensForWriting() || c.flags&unix.O_TRUNC != 0
	e, err := c.resolve(c.path, c.flags&unix.O_NOFOLLOW == 0 && !isExclusive)
	if err == nil && e.file >= 0 {
		if canReopen(e, c.flags) {
			return c.reopen(e)
		}
		e, err = c.resolveDescriptorName(e)
	}
	switch {
	case err != nil && (changesContent || c.flags&unix.O_CREAT != 0):
		return c.handleResolveError(c.path, err)
	case err != nil:
		return err
	case e.exists && isExclusive:
		return unix.EEXIST
	case !e.exists && c.flags&unix.O_CREAT == 0:
		return unix.ENOENT
	case e.needsDirectory && c.flags&unix.O_CREAT != 0:
		return unix.EISDIR
	case e.hasType(unix.S_IFLNK) && !e.needsDirectory:
		return unix.ELOOP
	case e.needsDirectory && !e.hasType(unix.S_IFDIR):
		return unix.ENOTDIR
	case e.exists && !changesContent:
		return c.openForReading(e)
	case e.hasType(unix.S_IFDIR) && c.flags&tmpfileFlag == 0:
		return unix.EISDIR
	}
	return c.openForWriting(e)
}

// canReopen reports whether opening a descriptor again with flags gives no access that the descriptor lacks.
func canReopen(e *entry, flags int) bool {
	current, err := unix.FcntlInt(uintptr(e.file), unix.F_GETFL, 0)
	if err != nil || current&unix.O_PATH != 0 || e.hasType(unix.S_IFDIR) {
		return false
	}
	if flags&unix.O_TRUNC != 0 && current&unix.O_ACCMODE != unix.O_WRONLY && current&unix.O_ACCMODE != unix.O_RDWR {
		return false
	}
	return current&unix.O_ACCMODE == unix.O_RDWR || current&unix.O_ACCMODE == flags&unix.O_ACCMODE
}

// reopen handles /dev/stdout and the like.
func (c *call) reopen(e *entry) error {
	if !e.hasType(unix.S_IFREG) && !c.mustEmulate {
		return errContinue
	}
	fd, err := unix.Open(formatOwnFDPath(e.file), c.flags&^unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return c.replyWithNonblockingFD(fd, false)
}

// resolveDescriptorName finds the directory entry of an open file, which fails for one that is outside the sandbox's mounts.
func (c *call) resolveDescriptorName(file *entry) (*entry, error) {
	e, err := c.resolveParent(file.path)
	if err != nil || !e.exists || e.stat.Dev != file.stat.Dev || e.stat.Ino != file.stat.Ino {
		return nil, unix.EACCES
	}
	return e, nil
}

func (c *call) openForWriting(e *entry) error {
	if err := c.checkBrokered(e); err != nil && (!c.mustEmulate || c.rules.findZone(e.path) != directZone) {
		return err
	}
	// An unnamed file is evaluated when it is linked.
	if p := c.rules.evaluate(e.path); p.level != unprotected && (c.flags&tmpfileFlag == 0 || p.level == denied) {
		if p.level == ask && c.canStage(e) {
			return c.stageWrite(e)
		}
		request := Request{Path: e.path, Operation: Create}
		if e.exists {
			request.Operation = Modify
			request.OldContent = c.readContent(e)
		}
		if err := c.authorize(p, request); err != nil {
			return err
		}
	}
	if err := c.separateLinks(e, Modify); err != nil {
		return err
	}
	return c.openEntry(e)
}

// openForReading applies the policy in Landlock's place, where a writable directory contains a hidden file.
// Landlock cannot: its right to read a directory's new entries, which execve needs, also covers the hidden one.
func (c *call) openForReading(e *entry) error {
	switch access := c.rules.findAccess(e.path); {
	case !c.mustEmulate:
		return errContinue
	case e.path == "/dev/tty":
		return c.openTerminal()
	case paths.Within(e.path, "/proc") && !c.isPublicProcFile(e):
		return unix.EACCES
	case e.hasType(unix.S_IFDIR) || plan.IsKernelPath(e.path):
	case access.Effect == policy.Hidden:
		return unix.EACCES
	case access.Effect == policy.Blank:
		return c.openBlankFile(e)
	}
	return c.openEntry(e)
}

// isPublicProcFile excludes the files that the kernel guards by the opener's right to trace a process. The broker
// has that right over the whole sandbox. A command lacks it over the stage, which is process 1.
func (c *call) isPublicProcFile(e *entry) bool {
	tid, _, isBelowProcess := strings.Cut(strings.TrimPrefix(e.path, "/proc/"), "/")
	if _, err := strconv.Atoi(tid); err != nil || !isBelowProcess || e.hasType(unix.S_IFDIR) {
		return true
	}
	switch e.name {
	case "stat", "statm", "status", "cmdline", "comm", "cgroup", "mounts", "mountinfo", "limits":
		return true
	}
	// Each of the stage's threads has a directory of its own.
	var stat unix.Stat_t
	return errors.Is(unix.Fstatat(c.broker.root, "proc/1/task/"+tid, &stat, 0), unix.ENOENT)
}

// openBlankFile refuses the host's file, which appears in the blank mount's place when the host replaces it.
func (c *call) openBlankFile(e *entry) error {
	fd, err := unix.Openat(e.dir, e.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	if getMountID(fd, "") == getMountID(e.dir, "") {
		closeFD(fd)
		return unix.EACCES
	}
	return c.replyWithNonblockingFD(fd, false)
}

// openTerminal uses a terminal among the caller's standard streams, because /dev/tty would be the broker's own.
func (c *call) openTerminal() error {
	for _, number := range []string{"0", "1", "2"} {
		e, err := c.resolveDescriptor(number, true)
		if err != nil || !canReopen(e, c.flags) {
			continue
		}
		if _, err := unix.IoctlGetTermios(e.file, unix.TCGETS); err == nil {
			return c.reopen(e)
		}
	}
	return unix.ENXIO
}

func (c *call) openEntry(e *entry) error {
	flags := c.flags | unix.O_NOFOLLOW | unix.O_CLOEXEC | unix.O_NOCTTY
	if !e.exists || c.flags&tmpfileFlag != 0 {
		if err := c.applyCallerUmask(); err != nil {
			return err
		}
		if !e.exists {
			flags |= unix.O_EXCL
		}
		fd, err := unix.Openat(e.dir, e.name, flags, c.mode)
		if err != nil {
			return err
		}
		c.listener.replyWithFD(c.id, fd, uint32(c.flags&unix.O_CLOEXEC), c.mode&0o111 != 0)
		return errReplied
	}
	if e.hasType(unix.S_IFIFO) && c.flags&unix.O_NONBLOCK == 0 && c.flags&unix.O_ACCMODE != unix.O_RDWR {
		c.fifo = e
		return errBlocks
	}
	// O_NONBLOCK keeps this thread from blocking if the entry has become a FIFO or has a lease.
	fd, err := unix.Openat(e.dir, e.name, flags&^unix.O_CREAT|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return c.replyWithNonblockingFD(fd, c.opensForWriting() && e.stat.Mode&0o111 != 0)
}

// replyWithNonblockingFD restores the O_NONBLOCK that the caller asked for, and takes ownership of fd.
func (c *call) replyWithNonblockingFD(fd int, isExecutable bool) error {
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, c.flags); err != nil {
		closeFD(fd)
		return err
	}
	c.listener.replyWithFD(c.id, fd, uint32(c.flags&unix.O_CLOEXEC), isExecutable)
	return errReplied
}

// openFIFO waits for the FIFO's other end on a thread of its own. It returns nil if it has replied.
func (c *call) openFIFO(ctx context.Context) error {
	select {
	case c.broker.threadSlots <- struct{}{}:
		defer func() { <-c.broker.threadSlots }()
	case <-ctx.Done():
		return unix.EINTR
	}
	return c.broker.runRestricted(func(*threadState) error {
		how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
		pinned, err := unix.Openat2(c.broker.root, c.fifo.path, &how)
		if err != nil {
			return err
		}
		defer closeFD(pinned)
		var stat unix.Stat_t
		if unix.Fstat(pinned, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
			return unix.ENOENT
		}
		// Only a peer ends a blocked open, so the broker becomes one if the caller is gone.
		peer := make(chan int, 1)
		stop := context.AfterFunc(ctx, func() {
			fd, _ := unix.Open(formatOwnFDPath(pinned), unix.O_RDWR|unix.O_CLOEXEC, 0)
			peer <- fd
		})
		fd, err := unix.Open(formatOwnFDPath(pinned), c.flags&^(unix.O_CREAT|unix.O_NOFOLLOW)|unix.O_CLOEXEC, 0)
		if !stop() {
			closeFD(<-peer)
			closeFD(fd)
			return unix.EINTR
		}
		if err == nil {
			c.listener.replyWithFD(c.id, fd, uint32(c.flags&unix.O_CLOEXEC), false)
		}
		return err
	})
}
