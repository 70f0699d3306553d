package service

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"paddock/app/control"
	"paddock/engine/approval"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/settings"
)

// staleWriteTime is how soon after an approval its removal is taken for another
// program saving an old copy, and not for the user's change of mind.
const staleWriteTime = time.Minute

// approved is an Always allow that has just been written.
type approved struct {
	approval.Prompt
	at time.Time
}

func (s *Service) answer(id string, answer approval.Answer, duration time.Duration) error {
	s.answering.Lock()
	defer s.answering.Unlock()
	prompts := s.broker.State().Prompts
	i := slices.IndexFunc(prompts, func(p approval.Prompt) bool { return p.ID == id })
	if i < 0 {
		return errors.New(control.AlreadyAnswered)
	}
	p := prompts[i]
	if p.Kind == approval.PathPrompt {
		return s.answerWrite(p, answer, duration)
	}
	dirs, pattern := s.dirsOf(p), p.Pattern()
	allowed := policy.Decision{Verdict: policy.Allow, Reason: "you allowed it"}
	switch answer {
	case approval.Always, approval.Siblings:
		if answer == approval.Siblings {
			if pattern = p.Wildcard; pattern == (policy.Pattern{}) {
				return fmt.Errorf("no wildcard is on offer for %s: choose another answer", p.Host)
			}
		}
		if err := settings.AllowDomain(dirs, pattern); err != nil {
			return err
		}
		s.mu.Lock()
		s.approved = append(s.approved, approved{p, time.Now()})
		s.mu.Unlock()
		s.broker.Settle(p, allowed)
	case approval.ForProject:
		if err := settings.AllowDomainInProject(dirs, p.Project, pattern); err != nil {
			return err
		}
		s.broker.Settle(p, allowed)
	case approval.Once:
		grant, err := s.grant(approval.Grant{Pattern: p.Exactly(), Sessions: p.Sessions, Until: time.Now().Add(approval.OnceTime)})
		if err != nil {
			return err
		}
		s.broker.Settle(p, grant.Decision())
	case approval.ForAWhile:
		_, err := s.grant(approval.Grant{Pattern: pattern, Until: time.Now().Add(cmp.Or(duration, time.Hour))})
		return err
	case approval.AlwaysDeny:
		if err := settings.DenyDomain(dirs, pattern); err != nil {
			return err
		}
		s.broker.Settle(p, policy.Decision{Verdict: policy.Deny, Reason: approval.DeniedReason})
	case approval.Deny:
		s.broker.Deny(p)
	default:
		return fmt.Errorf("%q is not an answer", answer)
	}
	return nil
}

// revoke ends a grant that runs out. For an entry about to leave the settings,
// it keeps the removal from passing for another program's stale write.
func (s *Service) revoke(pattern policy.Pattern, rule policy.Rule) error {
	s.mu.Lock()
	s.approved = slices.DeleteFunc(s.approved, func(a approved) bool { return pattern.Matches(a.Destination) })
	s.mu.Unlock()
	if rule.Source.File != "" {
		return nil
	}
	return s.changeGrants(func() { s.broker.Revoke(rule) })
}

func (s *Service) warning(p approval.Prompt) string {
	view, err := s.storeOf(p).View(p.Cwd)
	if err != nil {
		return ""
	}
	return view.Network().Warning(p.Destination)
}

// dirsOf points at the settings that govern the asker, since a run may have its own CLAUDE_CONFIG_DIR.
func (s *Service) dirsOf(p approval.Prompt) paths.Dirs {
	dirs := s.dirs
	dirs.Claude = cmp.Or(p.ClaudeDir, dirs.Claude)
	return dirs
}

func (s *Service) storeOf(p approval.Prompt) *settings.Store {
	if dirs := s.dirsOf(p); dirs != s.dirs {
		return settings.NewStore(dirs)
	}
	return s.store
}

// reconsider ends the prompts that the settings have since decided, and reopens
// those whose approval another program has just overwritten.
func (s *Service) reconsider() {
	views := map[approval.Asker]*settings.View{}
	decide := func(p approval.Prompt) (policy.Decision, bool) {
		key := approval.Asker{Cwd: p.Cwd, ClaudeDir: p.ClaudeDir}
		view, seen := views[key]
		if !seen {
			view, _ = s.storeOf(p).View(p.Cwd)
			views[key] = view
		}
		if view == nil {
			return policy.Decision{}, false
		}
		return view.Network().Decide(p.Destination), true
	}
	s.mu.Lock()
	s.approved = slices.DeleteFunc(s.approved, func(a approved) bool {
		if time.Since(a.at) > staleWriteTime {
			return true
		}
		d, known := decide(a.Prompt)
		lost := known && d.Verdict == policy.Ask && d.Rule.Text == ""
		if lost {
			s.broker.Reopen(a.Prompt)
		}
		return lost
	})
	s.mu.Unlock()
	for _, p := range s.broker.State().Prompts {
		if p.Kind == approval.PathPrompt {
			continue
		}
		if d, known := decide(p); known && d.Verdict != policy.Ask {
			// Each connection consults its own rules again, so this need not allow anything.
			s.broker.Settle(p, approval.Refuse(p.Destination, "not on the allowlist"))
		}
	}
}
