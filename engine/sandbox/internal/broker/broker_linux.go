package broker

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"paddock/engine/sandbox/internal/plan"
)

const (
	// maxDeferredCalls bounds the calls that wait for a prompt, a peer or a thread. Further ones fail with EAGAIN.
	maxDeferredCalls = 1024
	// maxPrompts bounds the concurrent calls of Handlers.Ask.
	maxPrompts = 32
	// maxThreads bounds the threads of one Broker that are blocked in a system call for the sandbox.
	maxThreads = 64
)

// fileSystemMu serialises the file operations of every sandbox in this process, so that no
// sandbox can rename a directory between the evaluation of a path and the call that uses it.
var fileSystemMu sync.Mutex

// Broker serves the seccomp listeners of one sandbox.
type Broker struct {
	rules        atomic.Pointer[rules]
	findHandlers func(sessionIDs []int) Handlers
	connector    *connector

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	// These channels are counting semaphores.
	deferredSlots, promptSlots, threadSlots chan struct{}

	// fileSystemMu guards the remaining fields.
	root   int // the sandbox's root directory, or -1 before the first use
	staged []*stagedWrite
	// stagedReviews has a channel for each staged write that needed a prompt. It is closed after the answer.
	stagedReviews []chan struct{}
	// removedRepositories holds the directories whose .git the sandbox has deleted.
	removedRepositories map[string]bool
	// ownLinks holds the files whose hard links were all made by this sandbox.
	ownLinks map[fileID]bool
}

// New returns a Broker for a sandbox that enforces p. findHandlers receives the session IDs
// of a caller and of its ancestors, nearest first, as the sandbox numbers them.
func New(p *plan.Plan, findHandlers func(sessionIDs []int) Handlers) *Broker {
	b := &Broker{
		findHandlers: findHandlers, connector: newConnector(p), root: -1, removedRepositories: map[string]bool{}, ownLinks: map[fileID]bool{},
		deferredSlots: make(chan struct{}, maxDeferredCalls), promptSlots: make(chan struct{}, maxPrompts), threadSlots: make(chan struct{}, maxThreads),
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.SetPlan(p)
	return b
}

// SetPlan replaces the policy. p must have the same mounts as the running sandbox.
func (b *Broker) SetPlan(p *plan.Plan) { b.rules.Store(newRules(p)) }

// Serve takes ownership of a seccomp listener, and handles it in the background until no process uses its filter.
func (b *Broker) Serve(fd int) {
	l := listener(fd)
	l.enableSynchronousWakeUp()
	b.workers.Go(func() {
		var deferred sync.WaitGroup
		// After an error the listener is closed unserved, and the sandbox's calls fail with ENOSYS.
		if restrictThread() == nil {
			b.receiveCalls(l, &deferred)
		}
		deferred.Wait()
		closeFD(fd)
	})
}

// Close cancels the prompts, and releases the sandbox's mounts once its processes have ended. It does not wait.
func (b *Broker) Close() {
	b.cancel()
	go func() {
		b.workers.Wait()
		fileSystemMu.Lock()
		defer fileSystemMu.Unlock()
		for _, write := range b.staged {
			closeFD(write.pipe)
		}
		b.staged = nil
		closeFD(b.root)
		b.root = -1
	}()
}

// receiveCalls handles each call that cannot block on the current thread, and defers the rest.
func (b *Broker) receiveCalls(l listener, deferred *sync.WaitGroup) {
	thread := newThreadState()
	defer thread.close()
	timeout := -1
	for {
		n, err := l.receive(timeout)
		if errors.Is(err, errListenerClosed) {
			return
		}
		var continuation func()
		fileSystemMu.Lock()
		b.publishStagedWrites(thread)
		if err == nil {
			continuation = b.handleCall(&call{notification: n, listener: l, broker: b}, thread)
		}
		timeout = -1
		if len(b.staged) > 0 {
			timeout = stagedPollMilliseconds
		}
		fileSystemMu.Unlock()
		if continuation == nil {
			continue
		}
		select {
		case b.deferredSlots <- struct{}{}:
			deferred.Go(func() {
				continuation()
				<-b.deferredSlots
			})
		default:
			l.reply(n.id, unix.EAGAIN)
		}
	}
}

// handleCall replies to c, or returns a function that will.
func (b *Broker) handleCall(c *call, thread *threadState) (continuation func()) {
	if c.number == unix.SYS_SOCKET || c.number == unix.SYS_SOCKETPAIR || c.number == unix.SYS_CONNECT {
		return b.connector.handleCall(c)
	}
	if c.number == unix.SYS_UMASK {
		thread.recordUmaskChange(c.tid, int(c.args[0]&0o777))
		c.reply(errContinue)
		return nil
	}
	c.threadState = thread
	if err := c.decode(); err != nil {
		c.reply(err)
		return nil
	}
	err := c.attempt()
	if err == nil {
		return nil
	}
	return func() { c.complete(err) }
}

// runRestricted runs function on a new thread that restrictThread has prepared, and waits for it.
func (b *Broker) runRestricted(function func(*threadState) error) error {
	result := make(chan error)
	go func() {
		err := restrictThread()
		if err == nil {
			thread := newThreadState()
			err = function(thread)
			thread.close()
		}
		result <- err
	}()
	return <-result
}

// restrictThread prepares the calling goroutine's thread to make calls for the sandbox. It gets its own umask and
// loses its capabilities, which a supervisor that runs as root has and the sandbox has not. The thread ends with the goroutine.
func restrictThread() error {
	runtime.LockOSThread()
	// A signal that interrupts SECCOMP_IOCTL_NOTIF_ADDFD makes the sandbox's open return descriptor 0.
	var signals unix.Sigset_t
	signals.Val[0] = 1<<31 - 1
	for _, fault := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP} {
		signals.Val[0] &^= 1 << (fault - 1)
	}
	var capabilities [2]unix.CapUserData
	return errors.Join(
		unix.PthreadSigmask(unix.SIG_BLOCK, &signals, nil),
		unix.Unshare(unix.CLONE_FS),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &capabilities[0]),
	)
}

func closeFD(fd int) {
	if fd >= 0 {
		_ = unix.Close(fd)
	}
}
