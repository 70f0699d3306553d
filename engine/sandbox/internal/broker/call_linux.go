package broker

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"paddock/engine/policy"
)

const (
	// maxAttempts bounds how often a call is held again because the file system changed during its prompt.
	maxAttempts = 4
	// maxRequestsPerCall bounds the protected paths that one rename may create.
	maxRequestsPerCall = 1000
	callerPollInterval = 20 * time.Millisecond
)

var (
	// errHeld means that call.pending needs approval.
	errHeld = errors.New("the call is held for approval")
	// errBlocks means that the call must open call.fifo, which waits for a peer.
	errBlocks = errors.New("the call blocks")
	// errReplied means that the caller has its reply.
	errReplied = errors.New("the call has been answered")
)

// call is one system call of the sandbox.
type call struct {
	notification
	arguments
	*threadState
	listener listener
	broker   *Broker

	// rules, openFDs, pending and denial belong to the current attempt.
	rules   *rules
	openFDs []int
	pending []Request
	denial  *Request

	// operation is reported with a denial. Only makeDirectory sets it.
	operation     Operation
	approvedPaths []string
	// content is read once, so that the bytes that the prompt shows are the bytes that are published.
	content *string
	fifo    *entry
}

func (c *call) reply(err error) {
	if errors.Is(err, errContinue) && c.mustEmulate {
		err = unix.EACCES
	}
	c.listener.reply(c.id, err)
}

// attempt executes the call, with fileSystemMu held. It returns nil if it has replied, and otherwise the argument for complete.
func (c *call) attempt() error {
	c.rules = c.broker.rules.Load()
	c.pending = nil
	err := c.execute(c)
	c.closeOpenFDs()
	switch {
	case c.denial != nil || errors.Is(err, errHeld) || errors.Is(err, errBlocks):
		return err
	case !errors.Is(err, errReplied):
		c.reply(err)
	}
	return nil
}

// complete finishes a call for which attempt returned err. It runs the callbacks, so it holds no lock.
func (c *call) complete(err error) {
	ctx, cancel := c.watchCaller()
	defer cancel()
	caller := describeCaller(c.tid)
	for attemptCount := 1; errors.Is(err, errHeld); attemptCount++ {
		c.denial = c.broker.askAll(ctx, caller, c.pending)
		switch {
		case ctx.Err() != nil:
			c.denial = nil
			err = unix.EINTR
		case c.denial != nil:
			err = unix.EPERM
		case attemptCount == maxAttempts:
			err = unix.EBUSY
		default:
			err = c.retryApproved()
		}
	}
	if errors.Is(err, errBlocks) {
		err = c.openFIFO(ctx)
	}
	c.reportDenial(caller)
	if err != nil {
		c.reply(err)
	}
}

func (c *call) reportDenial(caller Caller) {
	if onDenied := c.broker.findHandlers(caller.sessionIDs).OnDenied; c.denial != nil && onDenied != nil {
		c.denial.Caller = caller
		onDenied(*c.denial)
	}
}

func (c *call) retryApproved() error {
	for _, request := range c.pending {
		c.approvedPaths = append(c.approvedPaths, request.Path)
	}
	fileSystemMu.Lock()
	defer fileSystemMu.Unlock()
	if !c.listener.isWaiting(c.id) {
		return unix.ESRCH
	}
	return c.broker.runRestricted(func(thread *threadState) error {
		c.threadState = thread
		return c.attempt()
	})
}

// askAll returns the first of requests that is not approved, or nil.
func (b *Broker) askAll(ctx context.Context, caller Caller, requests []Request) *Request {
	select {
	case b.promptSlots <- struct{}{}:
		defer func() { <-b.promptSlots }()
	case <-ctx.Done():
		return &requests[0]
	}
	ask := b.findHandlers(caller.sessionIDs).Ask
	for i, request := range requests {
		request.Caller = caller
		if ask == nil || !ask(ctx, request) {
			return &requests[i]
		}
	}
	return nil
}

// watchCaller returns a context that ends when the caller is killed or interrupted. The kernel has no event for either.
func (c *call) watchCaller() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(c.broker.ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(callerPollInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				if !c.listener.isWaiting(c.id) || hasPendingInterrupt(c.tid) {
					cancel()
				}
			}
		}
	}()
	return ctx, func() {
		cancel()
		<-stopped // the listener may be closed next
	}
}

// deny records a denied write for Handlers.OnDenied, and returns reply.
func (c *call) deny(path string, access policy.Access, reply error) error {
	c.denial = &Request{Path: path, Operation: cmp.Or(c.operation, Modify), Decision: access.Write()}
	return reply
}

// require fails if p denies the write. If it needs an approval that the call lacks, request is added to c.pending.
func (c *call) require(p protection, request Request) error {
	switch {
	case p.level == unprotected:
	case p.level == denied && !p.access.Visible():
		return c.deny(request.Path, p.access, unix.EACCES)
	case p.level == denied || len(c.pending) == maxRequestsPerCall:
		return c.deny(request.Path, p.access, unix.EPERM)
	case !slices.Contains(c.approvedPaths, request.Path):
		request.Decision = p.access.Write()
		request.IsAskable = true
		request.OnceOnly = p.level == askOnce
		c.pending = append(c.pending, request)
	}
	return nil
}

// authorize is the last require of a call. It returns errHeld if any approval is missing.
func (c *call) authorize(p protection, request Request) error {
	err := c.require(p, request)
	if err == nil && len(c.pending) > 0 {
		return errHeld
	}
	return err
}

// checkBrokered returns errContinue if the kernel decides on a write to e, and records the denial if it will refuse.
func (c *call) checkBrokered(e *entry) error {
	switch c.rules.findZone(e.path) {
	case brokeredZone:
		return nil
	case closedZone:
		if access := c.rules.At(e.path); access.Effect != policy.Writable && access.Effect != policy.Private {
			return c.deny(e.path, access, errContinue)
		}
	}
	return errContinue
}

// handleResolveError returns the reply to a write whose path cannot be resolved. In a brokered directory the call
// must not continue: if another thread created the missing directory first, Landlock would answer with EACCES.
func (c *call) handleResolveError(path string, err error) error {
	path = filepath.Clean(path)
	reply := errContinue
	if c.mustEmulate || c.rules.findZone(path) == brokeredZone {
		reply = err
	}
	// A missing directory may be one that the policy hides.
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		if access := c.rules.At(path); access.Effect == policy.Hidden {
			return c.deny(path, access, reply)
		}
	}
	return reply
}
