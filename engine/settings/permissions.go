package settings

import (
	"errors"
	"path/filepath"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/permission"
	"paddock/engine/policy"
)

// BadRule is an entry that matches nothing. It is left in its file.
type BadRule struct {
	policy.Rule
	Err error
}

// Permissions returns the rules that Claude Code applies to tool calls, and those it skips.
func (v *View) Permissions() (*permission.Rules, []BadRule) {
	rules := v.GetCommandPlacement()
	v = v.AsClaude()
	if mode, set := v.Value("permissions.defaultMode"); set {
		rules.Mode = mode.Text
	}
	for _, e := range v.List(KeyAdditionalDirs) {
		rules.MoreDirs = append(rules.MoreDirs, e.Text)
	}
	var bad []BadRule
	for _, verdict := range []policy.Verdict{policy.Deny, policy.Ask, policy.Allow} {
		for _, e := range v.List("permissions." + string(verdict)) {
			err := errors.New("a rule is a string, such as \"Bash(npm test)\"")
			if e.IsString {
				err = rules.Add(verdict, e.Rule, e.Root)
			}
			if err != nil {
				bad = append(bad, BadRule{e.Rule, err})
			}
		}
	}
	return rules, bad
}

// GetCommandPlacement returns the part of Permissions that says which commands are sandboxed and approved for that.
// In Paddock's own sandbox, a project's exclusions and auto-allow count only after `paddock trust`.
func (v *View) GetCommandPlacement() *permission.Rules {
	rules := &permission.Rules{Home: v.Dirs.Home, Cwd: v.Cwd, Resolve: paths.Real}
	confinement := v.GetConfinement()
	rules.Sandbox.Enabled = confinement.BuiltinSandbox != ""
	rules.Sandbox.Session = confinement.UsesSessionSandbox()
	if !rules.Sandbox.Session {
		v = v.AsClaude()
	}
	rules.Sandbox.AutoAllow, _ = v.Flag(KeyAutoAllow)
	if rules.Sandbox.Session && confinement.HooksDisabled.File != "" {
		rules.Sandbox.AutoAllow = false // a hook gives the approval
	}
	for _, e := range v.List(KeyExcludedCommands) {
		rules.Exclude(e.Rule)
	}
	return rules
}

// HideFile keeps a file, given by its absolute path, from the agent: denyRead
// hides it from sandboxed commands, and a deny rule from the Read tool.
func (d *Document) HideFile(path string) error {
	// Unlike an escape, "?" means the same to every reader of the settings.
	literally := func(special string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(special, r) {
				return '?'
			}
			return r
		}, filepath.ToSlash(filepath.Clean(path)))
	}
	return errors.Join(d.Append(KeyDenyRead, literally(`*[]\`)), d.Append(KeyDenyRules, "Read(/"+literally(`*[]\(){}`)+")"))
}
