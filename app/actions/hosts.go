package actions

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"paddock/app/control"
	"paddock/engine/approval"
	"paddock/engine/policy"
	"paddock/engine/settings"
)

// Answer answers one prompt. approval.ForAWhile lasts an hour.
func (u User) Answer(promptID string, answer approval.Answer) error {
	_, err := u.call(control.Request{Op: control.OpAnswer, PromptID: promptID, Answer: answer})
	return err
}

// Ruling is an answer given by host instead of by prompt.
type Ruling struct {
	Pattern  policy.Pattern
	Answer   approval.Answer
	Duration time.Duration // for approval.ForAWhile
	Cwd      string        // picks the project for approval.ForProject
}

// Outcome is what a Ruling came to.
type Outcome struct {
	Answer  approval.Answer
	Entries []policy.Pattern
	Project string // for approval.ForProject
}

// Rule answers the prompts for a host, or edits the lists when there are none.
func (u User) Rule(r Ruling) (Outcome, error) {
	if r.Answer != approval.Deny && r.Answer != approval.AlwaysDeny {
		if err := settings.CheckAllowable(u.Dirs, r.Cwd, r.Pattern); err != nil {
			return Outcome{}, err
		}
	}
	state, err := u.State()
	if err != nil {
		return Outcome{}, err
	}
	prompts := u.promptsFor(r, state.Prompts)
	if len(prompts) == 0 {
		defer u.applyLoopbackRules()
		return u.editLists(r)
	}
	outcome := Outcome{Answer: r.Answer, Project: prompts[0].Project}
	for _, p := range prompts {
		_, err := u.call(control.Request{Op: control.OpAnswer, PromptID: p.ID, Answer: r.Answer, Duration: r.Duration})
		// An earlier answer in this loop may have covered it.
		if err != nil && (len(outcome.Entries) == 0 || err.Error() != control.AlreadyAnswered) {
			return outcome, err
		}
		if !slices.Contains(outcome.Entries, p.Pattern()) {
			outcome.Entries = append(outcome.Entries, p.Pattern())
		}
	}
	return outcome, nil
}

func (u User) promptsFor(r Ruling, prompts []approval.Prompt) []approval.Prompt {
	_, wild := r.Pattern.Wildcard()
	if r.Answer == approval.AlwaysDeny || wild && r.Answer != approval.Once && r.Answer != approval.Deny {
		return nil // written as given, which then settles the prompts
	}
	prompts = slices.DeleteFunc(prompts, func(p approval.Prompt) bool {
		return p.Kind == approval.PathPrompt || !r.Pattern.Matches(p.Destination)
	})
	if r.Answer == approval.ForProject {
		return slices.DeleteFunc(prompts, func(p approval.Prompt) bool { return p.Project != u.Dirs.Project(r.Cwd) })
	}
	return prompts
}

func (u User) editLists(r Ruling) (Outcome, error) {
	outcome := Outcome{Answer: r.Answer, Entries: []policy.Pattern{r.Pattern}, Project: u.Dirs.Project(r.Cwd)}
	switch r.Answer {
	case approval.Always:
		return outcome, settings.AllowDomain(u.Dirs, r.Pattern)
	case approval.ForProject:
		return outcome, settings.AllowDomainInProject(u.Dirs, outcome.Project, r.Pattern)
	case approval.ForAWhile:
		if d := new(policy.Network).Decide(r.Pattern.Example()); d.Verdict == policy.Deny {
			return outcome, fmt.Errorf("%s cannot be allowed for a while, only listed\n  %s", r.Pattern, d.Mend)
		}
		_, err := u.call(control.Request{Op: control.OpGrant, Pattern: r.Pattern, Duration: r.Duration})
		return outcome, err
	case approval.Once:
		return outcome, errors.New("no prompt is open for " + r.Pattern.String() + "\n  see `paddock pending`, or use --for 5m")
	}
	outcome.Answer = approval.AlwaysDeny
	return outcome, settings.DenyDomain(u.Dirs, r.Pattern)
}
