package actions

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"paddock/app/runner"
	"paddock/engine/permission"
	"paddock/engine/policy"
	"paddock/engine/sandbox"
	"paddock/engine/settings"
)

// Explanation says what would happen to a tool call, a host or a path, and why.
type Explanation struct {
	Kind    string `json:"kind"` // "tool", "host", "path" or "variable"
	Subject string `json:"subject"`
	Verdict
	// Runs and ExcludedBy are set for a command.
	Runs       permission.Place `json:"runs,omitempty"`
	ExcludedBy *policy.Rule     `json:"excludedBy,omitempty"`
	// Write is set for a path, whose Verdict is about reading.
	Write *Verdict `json:"write,omitempty"`
}

// Verdict is a policy.Decision laid flat.
type Verdict struct {
	Decision policy.Verdict `json:"decision"`
	Rule     string         `json:"rule"`
	Source   string         `json:"source"` // the rule's file
	Scope    policy.Scope   `json:"scope,omitempty"`
	Why      string         `json:"why"`
	Mend     string         `json:"mend,omitempty"`
}

func verdictOf(d policy.Decision) Verdict {
	return Verdict{d.Verdict, d.Rule.Text, d.Rule.Source.File, d.Rule.Source.Scope, d.Why(), d.Mend}
}

// Explain judges target for work in cwd. An empty mode is the settings' own permission mode.
func (u User) Explain(cwd, target, mode string) (Explanation, error) {
	view, err := u.View(cwd)
	if err != nil {
		return Explanation{}, err
	}
	name, _, hasInput := strings.Cut(target, "(")
	isName := name != "" && !strings.ContainsAny(name, "./:~")
	_, statErr := os.Lstat(filepath.Join(cwd, target))
	switch link, err := url.Parse(target); {
	case isVariableTarget(target, statErr == nil):
		return explainVariable(view, strings.TrimPrefix(target, "$")), nil
	case isName && (hasInput || strings.HasPrefix(name, "mcp__") || unicode.IsUpper(rune(name[0])) && statErr != nil):
		return explainCall(view, target, mode)
	case err == nil && link.Host != "" && link.Scheme != "":
		return explainHost(view, link.Host, map[bool]uint16{true: 80, false: 443}[link.Scheme == "http"])
	case strings.ContainsRune(target, ' ') && statErr != nil && !strings.ContainsAny(target[:1], "/.~"):
		return explainCall(view, "Bash("+target+")", mode)
	case target != "" && (statErr == nil || strings.ContainsAny(target[:1], "/.~") || strings.ContainsRune(target, '/')):
		return explainPath(view, target)
	}
	return explainHost(view, target, 443)
}

func explainCall(view *settings.View, target, mode string) (Explanation, error) {
	call, err := permission.ParseCall(target)
	if err != nil {
		return Explanation{}, fmt.Errorf("%.80q is not a tool call: %w", target, err)
	}
	rules, _ := view.Permissions()
	if mode != "" {
		rules.Mode = mode
	}
	outcome := rules.Decide(call)
	e := Explanation{Kind: "tool", Subject: target, Verdict: verdictOf(outcome.Decision), Runs: outcome.Runs}
	if outcome.Runs == permission.Excluded {
		e.ExcludedBy = &outcome.ExcludedBy
	}
	return e, nil
}

func explainHost(view *settings.View, target string, port uint16) (Explanation, error) {
	dst, err := policy.ParseDestination(target, port)
	if err != nil {
		return Explanation{}, err
	}
	d := view.Network().Decide(dst)
	if trusting := view.AsClaude().Network().Decide(dst); d.Verdict != policy.Allow && trusting.Verdict == policy.Allow {
		d.Reason, d.Mend = trusting.Rule.Source.File+" lists it, but that entry is not trusted yet", "to review it: paddock trust"
	}
	return Explanation{Kind: "host", Subject: dst.String(), Verdict: verdictOf(d)}, nil
}

func explainPath(view *settings.View, target string) (Explanation, error) {
	files, err := runner.BuildFilePolicy(view)
	if err != nil {
		return Explanation{}, err
	}
	path := view.Dirs.Expand(view.Cwd, target)
	access := sandbox.NewEvaluator(files)(path)
	write := verdictOf(access.Write())
	return Explanation{Kind: "path", Subject: path, Verdict: verdictOf(access.Read()), Write: &write}, nil
}
