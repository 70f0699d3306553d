// Package service is the one resident process for each user. It holds the
// prompts and serves the attached port.
package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"paddock/app/control"
	"paddock/app/runner"
	"paddock/engine/activity"
	"paddock/engine/approval"
	"paddock/engine/attach"
	"paddock/engine/config"
	"paddock/engine/doctor"
	"paddock/engine/paths"
	"paddock/engine/proxy"
	"paddock/engine/safefile"
	"paddock/engine/sessions"
	"paddock/engine/settings"
	"paddock/engine/watch"
)

// ErrRunning means that a service of the same or a higher role is in place.
var ErrRunning = errors.New("the Paddock service is already running")

// Service is a started service.
type Service struct {
	dirs    paths.Dirs
	role    control.Role
	store   *settings.Store
	broker  *approval.Broker
	log     *activity.Log
	proxy   *proxy.Server
	watcher *watch.Watcher
	socket  net.Listener
	unlock  func()
	changes broadcast
	notes   sessionNotes
	faults  chan error
	// ctx ends when the service retires.
	ctx    context.Context
	cancel context.CancelFunc
	// requests keeps the process alive until a successor has its reply.
	requests  sync.Mutex
	succeeded bool // a successor has taken over; guarded by requests
	retiring  sync.Once

	answering sync.Mutex // one answer at a time, so that a double click finds its prompt gone

	granting    sync.Mutex
	grantsFinal bool

	mu        sync.Mutex
	status    attach.Status
	port      attachedPort
	approved  []approved
	keepUntil time.Time // a background service waits this long to be attached
}

// Start becomes the user's service, taking over from one of a lower role.
func Start(dirs paths.Dirs, role control.Role) (*Service, error) {
	watcher, err := watch.New()
	if err != nil {
		return nil, err
	}
	unlock, inherited, err := takeOver(dirs, role)
	if err != nil {
		watcher.Close()
		return nil, err
	}
	s := &Service{dirs: dirs, role: role, store: settings.NewStore(dirs), log: activity.Open(dirs), watcher: watcher, unlock: unlock, faults: make(chan error, 1)}
	if role == control.Heir {
		s.role = control.Background
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.keepUntil = time.Now().Add(attachGrace)
	s.broker = approval.NewBroker(s.inheritance(inherited), func() { s.changes.notify(); watcher.Wake() })
	s.broker.Warn = s.warning
	s.proxy = runner.NewProxy(s.store, "", s.admit)
	s.reopenPort()
	s.refresh()
	if s.socket, err = control.Listen(dirs); err != nil {
		_ = s.quit()
		return nil, err
	}
	go control.Serve(s.socket, s.handle)
	go s.follow()
	go retain(s.ctx, dirs, time.Tick(retentionInterval), s.faults)
	return s, nil
}

func takeOver(dirs paths.Dirs, role control.Role) (unlock func(), inherited *approval.State, err error) {
	var patience time.Duration
	for range 100 {
		if unlock, err = safefile.Lock(lockPath(dirs), patience); !errors.Is(err, safefile.ErrLocked) {
			return unlock, inherited, err
		}
		// With no answer, the holder is still starting or already dying.
		patience = 50 * time.Millisecond
		reply, err := control.Call(context.Background(), dirs, control.Request{Op: control.OpHandOver, Role: role})
		if err == nil && reply.State == nil {
			return nil, inherited, ErrRunning
		}
		if err == nil {
			inherited = &reply.State.State
		} else if errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return nil, inherited, fmt.Errorf("another Paddock service holds %s and does not answer: end it and try again", dirs.Runtime)
}

// reopenPort listens where running sessions expect, and attaches again after Quit.
// What goes wrong shows in the status.
func (s *Service) reopenPort() {
	c, err := config.Load(s.dirs)
	if err != nil || c.Port == 0 {
		return
	}
	if _, err := s.listen(0); err != nil {
		// Whoever holds the port must not become the sandbox's only filter.
		_ = attach.Release(s.dirs)
		return
	}
	usesBuiltinSandbox := attach.UsesBuiltinSandbox(c, s.dirs)
	options := attach.Options{Port: c.Port}
	if s.role == control.Background {
		// It does not undo Quit, and only moves a user over from the built-in sandbox.
		if !usesBuiltinSandbox {
			return
		}
		options.Port = 0
	}
	options.Program, err = Program()
	if err != nil {
		return
	}
	if usesBuiltinSandbox {
		options.FallbackReason = doctor.FindFallbackReason(s.ctx, s.dirs)
	}
	if isPending, _ := attach.Resume(s.dirs, options); isPending {
		go func() { _ = attach.FinishTransition(s.dirs) }() // if this service ends first, the next one finishes it
	}
}

// Done is closed when the service has quit, handed over or become idle.
func (s *Service) Done() <-chan struct{} { return s.ctx.Done() }

// quit hands filtering back to Claude Code, and leaves a background service for
// the sessions that still use the port.
func (s *Service) quit() error {
	select {
	case <-s.Done():
		return nil // a successor is in charge of the settings
	default:
	}
	err := attach.Release(s.dirs)
	live, liveErr := sessions.Plain(s.dirs)
	// If the ports could not be removed, new sessions will need the proxy too.
	if needed := len(live) > 0 || liveErr != nil || err != nil; needed && s.listening() && s.role != control.Background {
		if spawnErr := Spawn(s.dirs, control.Heir); spawnErr != nil {
			err = errors.Join(err, fmt.Errorf("running sessions have lost their network: %w", spawnErr))
		}
	}
	s.retire()
	return err
}

// retire stops taking new work and frees the port, the socket and the lock.
func (s *Service) retire() {
	s.retiring.Do(func() {
		s.finishGrants()
		s.closePort()
		if s.socket != nil {
			_ = s.socket.Close()
		}
		s.unlock()
		s.broker.Close()
		s.cancel()
	})
}

// StopSignals returns a context that ends on Ctrl-C, a hang-up or a request to terminate.
func StopSignals() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// Stop quits, unless the service is Done, and lets the open connections finish.
// Another stop signal cuts them.
func (s *Service) Stop() error {
	impatience, release := StopSignals()
	defer release()
	err := s.quit()
	defer context.AfterFunc(impatience, s.proxy.Close)()
	s.requests.Lock()
	defer s.requests.Unlock()
	if !s.succeeded {
		s.proxy.Close() // no session is left to need them, or the user wants everything stopped
	}
	s.proxy.Drain()
	return errors.Join(err, s.log.Flush())
}

// broadcast wakes any number of listeners.
type broadcast struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *broadcast) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *broadcast) notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
