package broker

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	maxStagedWrites        = 16
	stagedPollMilliseconds = 5
)

// stagedWrite is a protected file that git writes in place, such as the .git file of a new worktree. Its content is
// unknown at open, so git gets a pipe. The broker publishes the content after the pipe is closed and before it
// handles any later call. Every git process makes such a call at start-up, when it opens /dev/null.
type stagedWrite struct {
	pipe    int
	path    string
	mode    uint32
	content []byte
	caller  Caller
}

// canStage checks the program's name for compatibility only: others expect a regular file, and are held at open.
func (c *call) canStage(e *entry) bool {
	isStagedName := e.name == ".git" || e.name == "commondir" || e.name == ".gitmodules"
	replacesContent := !e.exists || c.flags&unix.O_TRUNC != 0 && e.hasType(unix.S_IFREG)
	hasCapacity := len(c.broker.staged)+len(c.broker.stagedReviews) < maxStagedWrites
	return isStagedName && replacesContent && hasCapacity && c.flags&unix.O_ACCMODE == unix.O_WRONLY && c.rules.isGitMetadata(e.path) && c.isFromGit()
}

func (c *call) stageWrite(e *entry) error {
	if err := c.applyCallerUmask(); err != nil {
		return err
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	if err := unix.SetNonblock(ends[0], true); err != nil {
		closeFD(ends[0])
		closeFD(ends[1])
		return err
	}
	write := &stagedWrite{pipe: ends[0], path: e.path, mode: c.mode &^ uint32(c.umask), caller: describeCaller(c.tid)}
	if e.exists {
		write.mode = e.stat.Mode
	}
	c.broker.staged = append(c.broker.staged, write)
	c.listener.replyWithFD(c.id, ends[1], uint32(c.flags&unix.O_CLOEXEC), false)
	return errReplied
}

// drainPipe reports whether the content is complete or over the limit.
func (w *stagedWrite) drainPipe(buffer []byte) bool {
	for len(w.content) <= maxContentBytes {
		size, err := unix.Read(w.pipe, buffer)
		if size <= 0 {
			return err == nil
		}
		w.content = append(w.content, buffer[:size]...)
	}
	return true
}

// publishStagedWrites handles the staged writes that are complete. fileSystemMu is held.
func (b *Broker) publishStagedWrites(thread *threadState) {
	b.stagedReviews = slices.DeleteFunc(b.stagedReviews, isClosed)
	b.staged = slices.DeleteFunc(b.staged, func(write *stagedWrite) bool {
		if !write.drainPipe(thread.buffer[:]) {
			return false
		}
		closeFD(write.pipe)
		c := &call{broker: b, threadState: thread}
		if err := c.publishStagedWrite(write); err != nil {
			done := make(chan struct{})
			b.stagedReviews = append(b.stagedReviews, done)
			go func() {
				c.reviewStagedWrite(write, err)
				close(done)
			}()
		}
		return true
	})
}

func isClosed(done chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (c *call) publishStagedWrite(write *stagedWrite) error {
	defer c.closeOpenFDs()
	c.rules = c.broker.rules.Load()
	p := c.rules.evaluate(write.path)
	if c.broker.ctx.Err() != nil {
		return unix.ESRCH
	}
	e, err := c.resolveParent(write.path)
	if err != nil || e.path != write.path || len(write.content) > maxContentBytes {
		return c.deny(write.path, p.access, unix.EPERM)
	}
	request := Request{Path: e.path, Operation: Create, OldContent: c.readContent(e), NewContent: new(string(write.content))}
	if e.exists {
		request.Operation = Modify
	}
	if p.level != ask || !c.isInert(e, request) {
		if err := c.authorize(p, request); err != nil {
			return err
		}
	}
	if err := publishFile(e, strings.NewReader(*request.NewContent), write.mode, nil, 0); err != nil {
		return c.deny(write.path, p.access, err)
	}
	return nil
}

// reviewStagedWrite asks about, or reports, a write for which publishStagedWrite returned err.
func (c *call) reviewStagedWrite(write *stagedWrite, err error) {
	b := c.broker
	if errors.Is(err, errHeld) {
		c.denial = b.askAll(b.ctx, write.caller, c.pending)
	}
	if errors.Is(err, errHeld) && c.denial == nil {
		c.approvedPaths = []string{write.path}
		c.pending = nil
		fileSystemMu.Lock()
		_ = b.runRestricted(func(thread *threadState) error { // a failure sets c.denial
			c.threadState = thread
			return c.publishStagedWrite(write)
		})
		fileSystemMu.Unlock()
	}
	c.reportDenial(write.caller)
}

// Flush returns once each staged write that git has finished is published or denied, or when cancel is closed.
func (b *Broker) Flush(cancel <-chan struct{}) {
	fileSystemMu.Lock()
	if len(b.staged) > 0 {
		_ = b.runRestricted(func(thread *threadState) error {
			b.publishStagedWrites(thread)
			return nil
		})
	}
	reviews := slices.Clone(b.stagedReviews)
	fileSystemMu.Unlock()
	for _, done := range reviews {
		select {
		case <-done:
		case <-cancel:
		}
	}
}
