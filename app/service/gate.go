package service

import (
	"context"
	"errors"
	"net"
	"sync"

	"paddock/app/control"
	"paddock/app/runner"
	"paddock/engine/approval"
	"paddock/engine/policy"
	"paddock/engine/proxy"
	"paddock/engine/sessions"
	"paddock/engine/settings"
)

// admit makes the gate for a client of the attached port.
func (s *Service) admit(conn net.Conn) (*proxy.Gate, error) {
	live, err := sessions.Plain(s.dirs)
	if err != nil {
		return nil, err
	}
	session, err := s.port.peers.Identify(conn, live)
	if err != nil {
		return nil, err
	}
	var asker approval.Asker
	var command string
	view := s.unplacedView
	if session != nil && session.Cwd != "" {
		asker = approval.Asker{Project: s.dirs.Project(session.Cwd), Cwd: session.Cwd, Session: session.ID}
		command = s.notes.command(session.ID)
		view = func() (*settings.View, error) { return s.store.View(session.Cwd) }
	}
	logged := sync.OnceValue(func() string { return runner.OutlineCommand(command) })
	return &proxy.Gate{
		Rules: rulesOf(view),
		Ask: func(ctx context.Context, dst policy.Destination) policy.Decision {
			asker := asker
			asker.Command = runner.MaskCommand(s.store, command)
			decision, err := s.broker.Ask(ctx, dst, asker)
			if errors.Is(err, approval.ErrClosed) {
				return control.AskSuccessor(ctx, s.dirs, dst, asker)
			}
			if err != nil {
				return approval.Refuse(dst, "not on the allowlist, and the command stopped waiting for your answer")
			}
			return decision
		},
		Report: func(e proxy.Event) {
			s.log.Add(runner.NewLogRow(asker, logged(), e))
			s.notes.report(asker.Session, e)
		},
	}, nil
}

func (s *Service) unplacedView() (*settings.View, error) {
	live, err := sessions.Plain(s.dirs)
	if err != nil {
		return nil, err
	}
	projects := make([]string, len(live))
	for i, session := range live {
		projects[i] = session.Cwd
	}
	return s.store.Unplaced(projects)
}

func rulesOf(view func() (*settings.View, error)) func() (*policy.Network, error) {
	return func() (*policy.Network, error) {
		v, err := view()
		if err != nil {
			return nil, err
		}
		return v.Network(), nil
	}
}
