package service

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"paddock/engine/approval"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
)

func lockPath(dirs paths.Dirs) string { return filepath.Join(dirs.Runtime, "service.lock") }

var errChangingHands = errors.New("the Paddock service is starting or stopping: try again")

// inheritance is what a predecessor handed over, or else what the last service saved.
func (s *Service) inheritance(handed *approval.State) approval.State {
	if handed != nil {
		return *handed
	}
	grants, err := approval.SavedGrants(s.dirs)
	if err != nil {
		s.fault(err)
	}
	return approval.State{Grants: grants}
}

func (s *Service) grant(g approval.Grant) (approval.Grant, error) {
	err := s.changeGrants(func() { g = s.broker.Grant(g) })
	if err != nil && !errors.Is(err, errChangingHands) {
		s.fault(fmt.Errorf("temporary grants will end with the service: %w", err))
		return g, nil
	}
	return g, err
}

// changeGrants saves before it returns, so that whatever the user was told outlasts a crash.
func (s *Service) changeGrants(change func()) error {
	s.granting.Lock()
	defer s.granting.Unlock()
	if s.grantsFinal {
		return errChangingHands
	}
	change()
	return approval.SaveGrants(s.dirs, s.broker.State().Grants)
}

// finishGrants leaves them to the next service.
func (s *Service) finishGrants() {
	s.granting.Lock()
	defer s.granting.Unlock()
	s.grantsFinal = true
}

// RevokeSaved takes back a grant while no service runs.
func RevokeSaved(dirs paths.Dirs, rule policy.Rule) error {
	unlock, err := safefile.Lock(lockPath(dirs), 0)
	if err != nil {
		return fmt.Errorf("%w: %w", errChangingHands, err)
	}
	defer unlock()
	grants, err := approval.SavedGrants(dirs)
	if err != nil {
		return err
	}
	return approval.SaveGrants(dirs, slices.DeleteFunc(grants, func(g approval.Grant) bool { return g.Rule() == rule }))
}
