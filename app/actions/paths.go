package actions

import (
	"cmp"
	"fmt"
	"slices"

	"paddock/app/control"
	"paddock/app/runner"
	"paddock/engine/approval"
	"paddock/engine/config"
	"paddock/engine/paths"
	"paddock/engine/settings"
)

// PathOutcome is what a Ruling on a path came to.
type PathOutcome struct {
	Answer approval.Answer
	// Grant names the path that was allowed or denied, and the grant's project and end, if it has them.
	Grant config.PathGrant
	// WasHeld is set if a command was waiting for the answer.
	WasHeld bool
	// IsUnmountable is set if the grant has no effect until the path exists.
	IsUnmountable bool
}

// RuleOnPath answers the prompts about path, or edits the lists if there are none. It ignores r.Pattern.
func (u User) RuleOnPath(path string, r Ruling) (PathOutcome, error) {
	path = paths.Real(u.Dirs.Expand(r.Cwd, path))
	outcome := PathOutcome{Answer: r.Answer, Grant: config.PathGrant{Path: path}}
	state, err := u.State()
	if err != nil {
		return outcome, err
	}
	isAllow := r.Answer != approval.Deny && r.Answer != approval.AlwaysDeny
	isAnswered := false
	needsListEdit := false
	creation := runner.CreateNothing
	for _, p := range state.Prompts {
		isExact := p.Kind == approval.PathPrompt && cmp.Or(p.Grant, p.Path) == path
		isCovered := slices.ContainsFunc(p.Writes, func(w approval.Write) bool { return paths.Within(w.Path, path) })
		request := control.Request{Op: control.OpAnswer, PromptID: p.ID, Answer: r.Answer, Duration: r.Duration}
		switch {
		case isExact:
		case !isCovered:
			continue
		case r.Answer == approval.Deny || r.Answer == approval.Once && p.IsHoldingWrite():
		default:
			// The answer is about a directory above the prompt's paths, or another of them, so that is what the list gets.
			needsListEdit = true
			if p.Path == path {
				creation = runner.SelectCreation(p.Writes[0])
			}
			continue
		}
		if _, err := u.call(request); err != nil {
			return outcome, err
		}
		isAnswered = true
		outcome.WasHeld = outcome.WasHeld || p.IsHoldingWrite()
	}
	switch {
	case isAnswered && !needsListEdit:
		return outcome, nil
	case isAllow:
		outcome.Grant, err = runner.GrantWrite(u.Dirs, r.Cwd, path, r.Answer, r.Duration, creation)
		outcome.IsUnmountable = err == nil && runner.IsUnmountable(u.Dirs, r.Cwd, path)
	default:
		outcome.Answer = approval.AlwaysDeny
		err = settings.DenyWrite(u.Dirs, path)
	}
	if err == nil && needsListEdit {
		outcome.WasHeld, err = u.settleCoveredPrompts(path, isAllow)
	}
	return outcome, err
}

// settleCoveredPrompts ends the prompts for paths in dir, after a list has decided them.
func (u User) settleCoveredPrompts(dir string, isAllow bool) (wasHeld bool, err error) {
	state, err := u.State()
	for _, p := range state.Prompts {
		if err != nil || !slices.ContainsFunc(p.Writes, func(w approval.Write) bool { return paths.Within(w.Path, dir) }) {
			continue
		}
		answer := approval.Deny
		if isAllow && p.IsHoldingWrite() {
			answer = approval.Once
		}
		wasHeld = wasHeld || p.IsHoldingWrite()
		err = u.Answer(p.ID, answer)
	}
	return wasHeld, err
}

// RevokePath takes back the grants for path, or with isDenial its entry in denyWrite. It returns the absolute path.
func (u User) RevokePath(cwd, path string, isDenial bool) (string, error) {
	path = paths.Real(u.Dirs.Expand(cwd, path))
	key := settings.KeyAllowWrite
	if isDenial {
		key = settings.KeyDenyWrite
	}
	found, err := settings.RevokeWrite(u.Dirs, key, path)
	if err == nil && !found {
		err = fmt.Errorf("%s is not in your %s or your grants\n  to see the rule that decides it: paddock explain PATH", path, key)
	}
	return path, err
}

// ListPathGrants returns the unexpired grants in Paddock's config, for every project.
func (u User) ListPathGrants() ([]config.PathGrant, error) {
	view, err := u.View("")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(view.Config.PathGrants), config.PathGrant.HasExpired), nil
}
