package service

import (
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"paddock/app/control"
	"paddock/engine/attach"
	"paddock/engine/config"
	"paddock/engine/sessions"
)

const (
	// settleTime lets another program finish a write before the result is judged.
	settleTime = 40 * time.Millisecond
	// attachGrace keeps a background service for the command that started it.
	attachGrace = 3 * time.Second
	// sessionCheck is needed because a killed session or sandbox leaves no file event.
	sessionCheck = 2 * time.Second
)

// follow keeps the status and the prompts in step with the files.
func (s *Service) follow() {
	defer s.watcher.Close()
	var users portUsers
	builtinSessions := map[string]bool{}
	for {
		status := s.refresh()
		s.reconsider()
		if status.Attached {
			_ = attach.SyncSupportFiles(s.dirs)
		}
		s.updateBuiltinRules(status, builtinSessions)
		if s.watcher.Follow(s.watchedPaths(status)) {
			s.watcher.Wake() // a change may have slipped in before the new watch
		}
		needed := users.update(status)
		if s.role == control.Background && !needed && s.graceOver() {
			s.retire()
			return
		}
		recheck := time.AfterFunc(sessionCheck, s.watcher.Wake)
		lingering := s.role == control.Background && !status.Attached
		hasPorts := slices.ContainsFunc(status.Sandboxes, func(sandbox sessions.Sandbox) bool { return len(sandbox.Ports) > 0 })
		if !lingering && !hasPorts && (status.State != attach.StateBroken || len(status.Sessions) == 0) {
			recheck.Stop()
		}
		more := s.watcher.Wait(s.ctx, settleTime)
		if recheck.Stop(); !more {
			return
		}
	}
}

// updateBuiltinRules acts once for each session that uses the built-in sandbox, including those that run no hooks. seen holds the earlier ones.
func (s *Service) updateBuiltinRules(status attach.Status, seen map[string]bool) {
	hasNewSession := false
	for _, session := range status.Sessions {
		if session.Kind == attach.EngineBuiltin && !seen[session.Process()] {
			seen[session.Process()] = true
			hasNewSession = true
		}
	}
	if !hasNewSession {
		return
	}
	if program, err := Program(); err == nil {
		_ = attach.UpdateBuiltinRules(s.dirs, program)
	}
}

func (s *Service) graceOver() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Now().After(s.keepUntil)
}

func (s *Service) refresh() attach.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := attach.Inspect(s.store, attach.Service{
		Running: true, Resident: s.role != control.Background || s.status.Attached || s.status.State == attach.StateBroken,
		Port: s.port.number, PortErr: s.port.err,
	})
	if !reflect.DeepEqual(status, s.status) {
		s.status = status
		s.changes.notify()
	}
	return status
}

func (s *Service) watchedPaths(status attach.Status) []string {
	watched := []string{config.Path(s.dirs), filepath.Join(s.dirs.Home, ".npmrc"), filepath.Join(s.dirs.Claude, "sessions"),
		filepath.Join(s.dirs.Managed, "managed-settings.d"), filepath.Join(s.dirs.State, "wrapped"), sessions.GetSandboxDir(s.dirs)}
	projects := []string{""}
	for _, session := range status.Sessions {
		projects = append(projects, session.Cwd)
	}
	for _, p := range s.broker.State().Prompts {
		if !p.Missed {
			projects = append(projects, p.Cwd)
			watched = append(watched, s.dirsOf(p).UserSettings())
		}
	}
	slices.Sort(projects)
	for _, cwd := range slices.Compact(projects) {
		files, _ := s.store.Files(cwd)
		for _, file := range files {
			watched = append(watched, file.Path)
		}
	}
	slices.Sort(watched)
	return slices.Compact(watched)
}

// portUsers remembers the sessions that may have taken the port from the settings.
type portUsers struct {
	detached  bool
	processes []string
}

// update reports whether the settings or a session still need the port.
func (u *portUsers) update(status attach.Status) bool {
	var still []string
	for _, session := range status.Sessions {
		if !session.Wrapped && (!u.detached || slices.Contains(u.processes, session.Process())) {
			still = append(still, session.Process())
		}
	}
	// Settings that cannot be read may still name the port.
	unknown := status.Wanted && slices.ContainsFunc(status.Problems, func(p attach.Problem) bool { return p.Kind == attach.Unreadable })
	u.processes, u.detached = still, !status.Attached && !unknown
	return !u.detached || len(still) > 0
}
