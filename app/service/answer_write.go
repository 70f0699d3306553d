package service

import (
	"cmp"
	"fmt"
	"time"

	"paddock/app/runner"
	"paddock/engine/approval"
	"paddock/engine/policy"
	"paddock/engine/settings"
)

func (s *Service) answerWrite(p approval.Prompt, answer approval.Answer, duration time.Duration) error {
	dirs := s.dirsOf(p)
	switch {
	case answer == approval.Deny:
		s.broker.Deny(p)
		return nil
	case answer == approval.AlwaysDeny:
		if err := settings.DenyWrite(dirs, cmp.Or(p.Grant, p.Path)); err != nil {
			return err
		}
		s.broker.Settle(p, approval.RefuseWrite(approval.DeniedReason))
		return nil
	case answer == approval.Once && p.IsHoldingWrite():
	case p.Grant == "":
		return fmt.Errorf("%s can be allowed only once, while a command waits to write it\n  run the command again, and answer its prompt with Allow once", p.Path)
	default:
		if _, err := runner.GrantWrite(dirs, p.Cwd, p.Grant, answer, duration, runner.SelectCreation(p.Writes[0])); err != nil {
			return err
		}
	}
	s.broker.Settle(p, policy.Decision{Verdict: policy.Allow, Reason: "you allowed it"})
	return nil
}
