package permission

import (
	"slices"
	"strings"

	"paddock/engine/policy"
)

// access is a file that a command line names.
type access struct {
	kind  string // "Read" or "Edit"
	paths []string
	by    *command // nil for a redirection
}

func (r *Rules) decideCommand(line string) Outcome {
	s := parseScript(line, r.Home)
	o := r.place(s)
	o.Decision = r.judgeScript(s, strings.TrimSpace(line), o.Runs)
	return o
}

// FindExclusion returns the entry of excludedCommands under which line runs outside the sandbox.
func (r *Rules) FindExclusion(line string) (rule policy.Rule, found bool) {
	if r.indexes[indexKey{excluded, "Bash"}] == nil {
		return rule, false
	}
	outcome := r.findPlace(parseScript(line, r.Home))
	return outcome.ExcludedBy, outcome.Runs == Excluded
}

// place finds a command excluded only if every part of it is.
func (r *Rules) place(s script) Outcome {
	if !r.Sandbox.Enabled && !r.Sandbox.Session {
		return Outcome{Runs: Unsandboxed}
	}
	return r.findPlace(s)
}

func (r *Rules) findPlace(s script) Outcome {
	o := Outcome{Runs: Sandboxed}
	if s.opaque != "" || len(s.reads)+len(s.writes) > 0 || !s.isSimple && !r.Sandbox.Enabled {
		return o
	}
	for _, c := range s.commands {
		text, plain := c.plain()
		d, found := r.find(excluded, "Bash", text)
		if !found || !plain || c.core().reachesAnotherDaemon() || c.core().runsItsInput() {
			return Outcome{Runs: Sandboxed}
		}
		o = Outcome{Runs: Excluded, ExcludedBy: d.Rule}
	}
	return o
}

func (r *Rules) judgeScript(s script, line string, runs Place) policy.Decision {
	accesses := r.accesses(s)
	if d, found := r.restriction(s, line, accesses); found {
		return d
	}
	if d, found := r.find(policy.Allow, "", "Bash"); found {
		return d
	}
	if runs == Sandboxed && r.Sandbox.AutoAllow && (r.Sandbox.Session && r.Mode != "plan" || !r.Sandbox.Session && !r.barsAutoAllow(s)) {
		return allow("auto-allow mode runs a sandboxed command without asking")
	}
	if d, found := r.find(policy.Allow, exactCommand, line); found {
		return d
	}
	if s.opaque != "" {
		return ask(s.opaque)
	}
	decision := allow("it only reads")
	for _, c := range s.commands {
		d := r.judgeCommand(c, s)
		if d.Verdict != policy.Allow {
			return d
		}
		if decision.Rule.Text == "" {
			decision = d
		}
	}
	for _, a := range accesses {
		target := a.paths[len(a.paths)-1]
		if a.by != nil && !sensitive(target) && r.inWorkingDirs(target) && r.judgeCommand(*a.by, s).Rule.Text != "" {
			continue // a rule for the command covers its files in a working folder
		}
		if d := r.reach(a.kind, []string{target}); d.Verdict != policy.Allow {
			return d
		}
	}
	return decision
}

// barsAutoAllow finds a command that sets a risky variable, or is an excluded one in disguise.
func (r *Rules) barsAutoAllow(s script) bool {
	disguised := len(s.commands) > 0 && s.opaque == ""
	for _, c := range s.commands {
		if _, plain := c.plain(); !plain && !s.nested {
			return true
		}
		_, isExcluded := r.find(excluded, "Bash", c.disguises()...)
		disguised = disguised && isExcluded && !c.core().runsItsInput()
	}
	return disguised && len(s.reads)+len(s.writes) == 0
}

// restriction looks for a deny, then an ask, through wrappers and substitutions.
func (r *Rules) restriction(s script, line string, accesses []access) (policy.Decision, bool) {
	var spellings, spared []string
	for _, c := range s.commands {
		// With its sandbox off, Claude Code takes an ask rule for this very command before a deny rule with a wildcard.
		texts := c.disguises()
		if s.opaque == "" && !r.Sandbox.Enabled && r.isExactly(policy.Ask, texts) && !r.isExactly(policy.Deny, texts) {
			spared = append(spared, texts...)
		} else {
			spellings = append(spellings, texts...)
		}
	}
	for _, verdict := range []policy.Verdict{policy.Deny, policy.Ask} {
		if d, found := r.find(verdict, "", "Bash"); found {
			return d, true
		}
		if d, found := r.find(verdict, "Bash", spellings...); found {
			return d, true
		}
		// A rule for what a command starts with is about one command, not about a list of them.
		if d, found := r.find(verdict, "Bash", line); found && (!isPrefix(d.Rule) || len(s.commands) <= 1 && len(spared) == 0) {
			return d, true
		}
		for _, a := range accesses {
			if d, found := r.findPath(policy.Deny, a.kind, a.paths...); found {
				return d, true
			}
		}
		spellings = append(spellings, spared...)
	}
	return policy.Decision{}, false
}

func (r *Rules) isExactly(verdict policy.Verdict, texts []string) bool {
	_, found := r.find(verdict, exactCommand, texts...)
	return found
}

func isPrefix(rule policy.Rule) bool {
	return strings.Count(rule.Text, "*") == 1 && (strings.HasSuffix(rule.Text, " *)") || strings.HasSuffix(rule.Text, ":*)"))
}

func (r *Rules) judgeCommand(c command, s script) policy.Decision {
	text, plain := c.plain()
	core := c.core()
	afterCd := slices.ContainsFunc(s.commands, func(other command) bool { return other.args[0] == "cd" })
	if !plain {
		text = strings.Join(slices.Concat(c.assigned, c.written), " ")
	}
	switch d, found := r.find(policy.Allow, "Bash", text); {
	case !plain && !found:
		return ask("the variable in `" + text + "` could change what the command does")
	case core.runsOrDeletes():
		return ask("find would run a command or delete files")
	case afterCd && core.args[0] == "git":
		return ask("git after cd could run another folder's hooks")
	case found:
		return d
	case core.readOnly() && (core.args[0] != "docker" || c.args[0] == "docker" || c.args[0] == "timeout" && !r.Sandbox.Enabled):
		return allow("it only reads")
	case core.editsFiles() && r.Mode == "acceptEdits":
		return allow("acceptEdits mode allows changes in a working folder")
	}
	return ask("no rule allows `" + text + "`")
}

func (r *Rules) accesses(s script) []access {
	if s.nested {
		return nil // Claude Code leaves its files to the prompt, or to the sandbox
	}
	var all []access
	note := func(by *command, reads, writes []string) {
		for _, path := range reads {
			all = append(all, access{"Read", r.spellings(r.absolute(path, r.Cwd)), by})
		}
		for _, path := range writes {
			all = append(all, access{"Edit", r.spellings(r.absolute(path, r.Cwd)), by})
		}
	}
	for _, c := range s.commands {
		reads, writes := c.core().files()
		note(&c, reads, writes)
	}
	note(nil, s.reads, s.writes)
	return all
}
