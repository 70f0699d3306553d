package settings

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"paddock/engine/permission"
	"paddock/engine/policy"
)

// FileRules lists what the settings say about files, and protects the settings
// files themselves. A restriction that cannot be read is an error.
func (v *View) FileRules() ([]policy.PathRule, error) {
	b := fileRules{View: v, rules: v.listGrantRules()}
	for _, list := range []struct {
		key    string
		effect policy.Effect
	}{
		{KeyAllowRead, policy.Readable}, {KeyDenyRead, policy.Hidden}, {KeyAllowWrite, policy.Writable}, {KeyDenyWrite, policy.Protected},
		{"sandbox.credentials.files", policy.Hidden},
		// Nobody can be asked about a file in the middle of a system call.
		{"sandbox.filesystem.allow", policy.Writable}, {"sandbox.filesystem.ask", policy.Hidden}, {"sandbox.filesystem.deny", policy.Hidden},
	} {
		for _, e := range v.List(list.key) {
			b.listed(e, list.effect)
		}
	}
	for _, e := range v.List(KeyAdditionalDirs) {
		e.Root = v.Cwd
		b.add(e, policy.Writable, policy.Default, b.listGlob(e, e.Text))
	}
	for _, e := range v.List(KeyAllowRules) {
		b.permission(e, false)
	}
	for _, e := range v.List(KeyDenyRules) {
		b.permission(e, true)
	}
	for _, file := range v.Files {
		r := policy.BuiltIn(policy.Protected, "the settings", file.Path)
		r.Strength = policy.Firm
		b.rules = append(b.rules, r)
	}
	return b.rules, b.err
}

type fileRules struct {
	*View
	rules []policy.PathRule
	err   error
}

func (b *fileRules) add(e Entry, effect policy.Effect, strength policy.Strength, glob string) {
	restricts := effect == policy.Hidden || effect == policy.Protected
	switch {
	case glob != "" && doublestar.ValidatePattern(glob) && !strings.ContainsRune(glob, 0):
		r := policy.GlobRule(policy.PathRule{Rule: e.Rule, Effect: effect, Strength: strength}, glob)
		// Leave for the Read tool to open every *.json is not leave to show the tokens among them.
		if !r.Glob || effect != policy.Readable || strength != policy.Default {
			b.rules = append(b.rules, r)
		}
	case restricts && b.err == nil:
		b.err = fmt.Errorf("%s: %.80q in %s is not a path or a glob, so it cannot be enforced\n  close each [, or remove the entry", e.Source.File, e.Text, e.Source.Key)
	}
}

// listed reads an item of a sandbox list: a path, or an object that holds one.
func (b *fileRules) listed(e Entry, effect policy.Effect) {
	item := struct{ Path, Access string }{Path: e.Text}
	if !e.IsString {
		item.Path = ""
		_ = json.Unmarshal([]byte(e.Text), &item)
	}
	if effect == policy.Hidden && item.Access == "write" {
		effect = policy.Protected
	}
	b.add(e, effect, policy.Listed, b.listGlob(e, item.Path))
	// Claude Code starts these at ~/.claude, though whoever hides ".env" means the project's.
	if relative := item.Path != "" && !strings.ContainsAny(item.Path[:1], "/~"); relative && e.Root != b.Cwd && !e.Source.Scope.InProject() &&
		(effect == policy.Hidden || effect == policy.Protected) && filepath.Clean(item.Path) != "." {
		e.Root = b.Cwd
		b.add(e, effect, policy.Listed, b.listGlob(e, item.Path))
	}
}

// listGlob spells a path of the sandbox's lists, where one slash is absolute and a bare name is at the top only.
func (b *fileRules) listGlob(e Entry, path string) string {
	if path == "" {
		return ""
	}
	if path != "~" && !strings.HasPrefix(path, "~/") {
		path = "/" + path
	}
	return permission.Glob(path, b.Dirs.Home, b.Cwd, e.Root, false)
}

func (b *fileRules) permission(e Entry, denies bool) {
	tool, path, _ := strings.Cut(e.Text, "(")
	path, closed := strings.CutSuffix(path, ")")
	if !e.IsString || !closed || path == "" || tool != "Read" && tool != "Edit" {
		return
	}
	glob := permission.Glob(path, b.Dirs.Home, b.Cwd, e.Root, denies)
	switch {
	case tool == "Read" && denies:
		b.add(e, policy.Hidden, policy.Firm, glob)
	case tool == "Read":
		b.add(e, policy.Readable, policy.Default, glob)
	case denies:
		b.add(e, policy.Protected, policy.Listed, glob)
	default:
		b.add(e, policy.Writable, policy.Default, glob)
	}
}

// HiddenVariables lists the environment variables that the settings keep from commands.
func (v *View) HiddenVariables() []string {
	var names []string
	for _, e := range v.List("sandbox.credentials.envVars") {
		item := struct{ Name string }{e.Text}
		_ = json.Unmarshal([]byte(e.Text), &item)
		names = append(names, item.Name)
	}
	return names
}
