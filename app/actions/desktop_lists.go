package actions

import (
	"cmp"
	"slices"
	"strings"

	"paddock/app/runner"
	"paddock/engine/policy"
	"paddock/engine/settings"
	"paddock/ui/model"
)

// InForce is View, with the paths that `paddock run` adds to it.
func (d Desktop) InForce(project string) (model.InForce, error) {
	view, err := d.View(project)
	if err != nil {
		return model.InForce{}, err
	}
	f := model.InForce{Lists: map[string][]model.Entry{}, Locked: map[string]bool{}, Trust: model.Action{Verb: model.Trust, Target: project}}
	f.Untrusted, f.Trust.Digest = view.Untrusted()
	for _, key := range []string{
		model.ListWritable, model.ListReadOnly, model.ListHidden, model.ListReadable, model.ListExcluded, model.ListAllow, model.ListAsk, model.ListDeny,
	} {
		_, f.Locked[key] = view.ListLock(key)
		f.Lists[key] = listed(view, key)
	}
	// A path that cannot be enforced is still listed above, so that it can be removed.
	files, err := runner.BuildFilePolicy(view)
	f.Problem = err
	for _, r := range files.Rules() {
		if list := listOf(r.Effect); r.Source.Key != list && holds(files, r) {
			f.Lists[list] = append(f.Lists[list], implied(r, view.GetConfinement().BuiltinSandbox != ""))
		}
	}
	for _, entries := range f.Lists {
		slices.SortStableFunc(entries, func(a, b model.Entry) int { return cmp.Or(getScopeRank(a)-getScopeRank(b), int(a.Reach-b.Reach)) })
	}
	return f, nil
}

// getScopeRank puts Paddock's many built-in entries after those from the settings.
func getScopeRank(entry model.Entry) int {
	if entry.Source.Scope == policy.Paddock {
		return 1
	}
	return 0
}

func listed(view *settings.View, key string) (entries []model.Entry) {
	counted := map[policy.Rule]bool{}
	for _, e := range view.List(key) {
		entry := model.Entry{Rule: e.Rule, Removable: e.Source.Scope == policy.User}
		if key == model.ListExcluded { // `paddock run` lets nothing out
			entry.Reach = model.PlainOnly
		}
		entries, counted[e.Rule] = append(entries, entry), true
	}
	if strings.HasPrefix(key, "sandbox.") && view.GetConfinement().BuiltinSandbox == "" {
		return entries
	}
	// Claude Code also heeds what the toggle added, and what a project widens without the user's trust.
	for _, e := range view.AsClaude().List(key) {
		if !counted[e.Rule] {
			if e.Source.Scope == policy.User {
				e.Source.Scope = policy.Paddock
			}
			entries = append(entries, model.Entry{Rule: e.Rule, Reach: model.PlainOnly})
		}
	}
	return entries
}

func listOf(effect policy.Effect) string {
	switch effect {
	case policy.Writable:
		return model.ListWritable
	case policy.Protected:
		return model.ListReadOnly
	case policy.Readable:
		return model.ListReadable
	}
	return model.ListHidden
}

// holds reports whether a rule has its way at its own path, or a stronger one has undone it.
func holds(files *policy.Files, r policy.PathRule) bool {
	access := files.At(r.Path)
	switch {
	case r.Glob:
		return true
	case r.Effect == policy.Readable:
		return access.Visible()
	case r.Effect == policy.Protected:
		return access.Effect != policy.Writable
	}
	return listOf(access.Effect) == listOf(r.Effect)
}

// implied shows a built-in rule, or one that follows from another key, as the path that it covers.
func implied(r policy.PathRule, usesBuiltinSandbox bool) model.Entry {
	entry := model.Entry{Rule: policy.Rule{Text: r.Path, Source: r.Source}, Why: r.Text, Reach: model.RunOnly}
	if !usesBuiltinSandbox || strings.HasPrefix(r.Source.Key, "permissions.") || strings.HasPrefix(r.Source.Key, "sandbox.credentials.") {
		entry.Reach = model.Everywhere
	}
	return entry
}
