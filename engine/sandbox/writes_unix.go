//go:build unix

package sandbox

import (
	"sync"

	"paddock/engine/sandbox/internal/broker"
)

// maxTrackedProcesses bounds the finished processes whose callbacks are kept for their background descendants.
const maxTrackedProcesses = 1024

// buildHandlers returns the broker's callbacks for process, or for the Command itself if process sets none.
func (c *Command) buildHandlers(process Process) broker.Handlers {
	ask := c.AskWrite
	if process.AskWrite != nil {
		ask = process.AskWrite
	}
	onDenied := c.OnDeniedWrite
	if process.OnDeniedWrite != nil {
		onDenied = process.OnDeniedWrite
	}
	return broker.Handlers{Ask: ask, OnDenied: deduplicateDenials(onDenied)}
}

// deduplicateDenials calls report, never concurrently, once for each of the first maxReportedPaths paths of a process group.
func deduplicateDenials(report func(WriteRequest)) func(WriteRequest) {
	if report == nil {
		return nil
	}
	var mu sync.Mutex
	var processGroup int
	reported := map[string]bool{}
	return func(request WriteRequest) {
		mu.Lock()
		defer mu.Unlock()
		if request.Caller.ProcessGroup != processGroup {
			processGroup = request.Caller.ProcessGroup
			clear(reported)
		}
		if !reported[request.Path] && len(reported) < maxReportedPaths {
			reported[request.Path] = true
			report(request)
		}
	}
}

// handlerTable maps a sandbox's processes to their callbacks. Each Process is a session leader.
type handlerTable struct {
	// mu is held while a process starts, since its first write can arrive before its ID does.
	mu         sync.RWMutex
	command    broker.Handlers
	bySession  map[int]broker.Handlers
	sessionIDs []int // oldest first
}

func (t *handlerTable) setCommandHandlers(handlers broker.Handlers) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.command = handlers
}

// register calls start, and assigns handlers to the session ID that it returns.
func (t *handlerTable) register(handlers broker.Handlers, start func() (sessionID int, err error)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	sessionID, err := start()
	if err != nil {
		return err
	}
	if t.bySession == nil {
		t.bySession = map[int]broker.Handlers{}
	}
	if len(t.sessionIDs) == maxTrackedProcesses {
		delete(t.bySession, t.sessionIDs[0])
		t.sessionIDs = t.sessionIDs[1:]
	}
	t.bySession[sessionID] = handlers
	t.sessionIDs = append(t.sessionIDs, sessionID)
	return nil
}

func (t *handlerTable) find(sessionIDs []int) broker.Handlers {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, sessionID := range sessionIDs {
		if handlers, found := t.bySession[sessionID]; found {
			return handlers
		}
	}
	return t.command
}

// HasBroker reports whether the broker decides on the writes of a sandbox without a Layer on this system.
// Otherwise AskWrite and OnDeniedWrite are never called, and a denied write is known only from error messages.
func HasBroker() bool { return backend.HasBroker() }

// HasBroker reports whether the broker decides on the writes of the session's current sandbox.
// Before the first command, it reports whether this system has one.
func (s *Session) HasBroker() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.getCurrent(); current != nil {
		return current.plan.UsesBroker
	}
	return HasBroker()
}
