package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"paddock/app/control"
	"paddock/engine/approval"
)

func (s *Service) handle(ctx context.Context, r control.Request, send func(control.Reply) error) error {
	var reply control.Reply
	var err error
	switch r.Op {
	case control.OpWatch:
		return s.stream(ctx, send)
	case control.OpAsk:
		if reply.Decision, err = s.broker.Ask(ctx, r.Destination, r.Asker); errors.Is(err, approval.ErrClosed) {
			return nil // hanging up sends the client to the successor
		}
	case control.OpAskWrite:
		reply.Decision, err = s.broker.AskWrite(ctx, r.Write, r.Asker)
		if errors.Is(err, approval.ErrClosed) {
			return nil
		}
	case control.OpState:
		s.refresh()
		reply.State = s.state()
	case control.OpAnswer:
		err = s.answer(r.PromptID, r.Answer, r.Duration)
	case control.OpGrant:
		_, err = s.grant(approval.Grant{Pattern: r.Pattern, Until: time.Now().Add(r.Duration)})
	case control.OpHook:
		reply.Advice = s.notes.observe(r.Hook)
	case control.OpRevoke:
		err = s.revoke(r.Pattern, r.Rule)
	case control.OpRevoked:
		reply.Revoked = s.broker.State().Revoked
	case control.OpListen:
		reply.Port, err = s.listen(r.Port)
	case control.OpHandOver:
		s.requests.Lock()
		defer s.requests.Unlock()
		if r.Role > s.role {
			s.finishGrants()
			reply.State, s.succeeded = s.state(), true
			s.retire()
		}
	default:
		err = fmt.Errorf("the running service does not know the request %q: restart Paddock", r.Op)
	}
	if err != nil {
		return err
	}
	return send(reply)
}

func (s *Service) state() *control.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &control.State{Settings: s.dirs.UserSettings(), PID: os.Getpid(), Status: s.status, State: s.broker.State()}
}

// stream sends the state after each change. The pause gathers a burst into one update.
func (s *Service) stream(ctx context.Context, send func(control.Reply) error) error {
	for {
		changed := s.changes.wait()
		state := s.state()
		if err := send(control.Reply{State: state}); err != nil {
			return err
		}
		time.Sleep(time.Duration(len(state.Prompts)) * time.Millisecond / 2)
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		case <-s.Done():
			return nil
		}
	}
}
