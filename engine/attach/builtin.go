package attach

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/credentials"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
	"paddock/engine/settings"
)

// GetBuiltinCacheDir returns the tool caches of commands in the built-in sandbox. No unconfined program reads them.
// It is outside dirs.Cache, which that sandbox must not write.
func GetBuiltinCacheDir(dirs paths.Dirs) string { return dirs.Cache + "-builtin" }

// claudeTextNames hold session text or the login. The built-in sandbox needs the rest of Claude Code's directory.
var claudeTextNames = []string{"projects", "history.jsonl", "file-history", "paste-cache", "image-cache", "debug", "backups", ".credentials.json"}

var claudeLoginVariables = []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"}

const keyHiddenVariables = "sandbox.credentials.envVars"

type hiddenVariable struct {
	Name string `json:"name"`
	Mode string `json:"mode"`
}

// listBuiltinRules gives the built-in sandbox Paddock's hidden paths and variables, and writable caches.
func (j *journal) listBuiltinRules(program string, builtinSessions []sessions.Session) []addition {
	dirs := j.dirs
	var rules []addition
	addPaths := func(key string, all ...string) {
		for _, path := range all {
			rules = append(rules, addition{key, abbreviateHome(dirs, path)})
		}
	}
	for _, name := range claudeTextNames {
		addPaths(settings.KeyDenyRead, filepath.Join(dirs.Claude, name))
	}
	// Each match of a glob costs every command a mount, so this matches projects and not sessions.
	addPaths(settings.KeyDenyRead, filepath.Join(dirs.ClaudeTemp, "-*"), dirs.ClaudeJSON, dirs.ClaudeJSON+".backup", dirs.State, dirs.Config, dirs.Cache)
	for _, rule := range sandbox.DefaultFiles(dirs, dirs.Home, j.hideHome).Rules() {
		if _, err := os.Lstat(rule.Path); err != nil || rule.Strength != policy.Default || paths.Within(rule.Path, dirs.Claude) || rule.Path == dirs.ClaudeTemp {
			continue
		}
		switch {
		case rule.Effect == policy.Hidden || rule.Effect == policy.Blank:
			addPaths(settings.KeyDenyRead, rule.Path)
		case rule.Effect == policy.Readable && rule.Path != dirs.Home:
			addPaths(settings.KeyAllowRead, rule.Path)
		}
	}
	addPaths(settings.KeyAllowRead, listMemoryDirs(dirs)...)
	addPaths(settings.KeyAllowRead, getSupportDir(dirs), getNpmrcPath(dirs))
	if j.hideHome {
		addPaths(settings.KeyAllowRead, program, filepath.Join(dirs.Claude, "shell-snapshots"))
	}
	addPaths(settings.KeyAllowWrite, GetBuiltinCacheDir(dirs))
	// These matter when Claude Code starts in a directory above them, such as home.
	addPaths(settings.KeyDenyWrite, dirs.Config, dirs.Cache, program)

	for _, name := range j.listSecretVariables(builtinSessions) {
		rules = append(rules, addition{keyHiddenVariables, hiddenVariable{name, "deny"}})
	}
	return rules
}

// listSecretVariables complements the prefix, which cannot remove a variable from its parent process in the sandbox.
func (j *journal) listSecretVariables(builtinSessions []sessions.Session) []string {
	names := slices.Clone(claudeLoginVariables)
	for _, session := range builtinSessions {
		env := session.ReadEnv()
		for _, name := range credentials.ListDroppedSecrets(env, credentials.FilterEnv(env, j.keepEnv)) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func listBuiltinSessions(dirs paths.Dirs) []sessions.Session {
	live, _ := sessions.Plain(dirs)
	store := settings.NewStore(dirs)
	return slices.DeleteFunc(live, func(session sessions.Session) bool {
		view, err := store.View(session.Cwd)
		return err != nil || view.GetConfinement().BuiltinSandbox == ""
	})
}

// UpdateBuiltinRules adds what the running sessions that use the built-in sandbox need:
// the paths that exist now, their secret variables, and the hooks that explain a refused host.
// starting is a session that Claude Code may not have recorded yet.
func UpdateBuiltinRules(dirs paths.Dirs, program string, starting ...sessions.Session) error {
	update := func(j *journal) {
		if j.On && len(j.Added) > 0 {
			j.replaceAdditions(j.listAdditions(program, append(listBuiltinSessions(dirs), starting...)))
		}
	}
	before, after, err := preview(dirs, update)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	return edit(dirs, update)
}

func abbreviateHome(dirs paths.Dirs, path string) string {
	if path == dirs.Home {
		return "~/"
	}
	if rest, inHome := strings.CutPrefix(path, dirs.Home+"/"); inHome {
		return "~/" + rest
	}
	return path
}

// Hiding ~/.npmrc would send npm to the public registry in place of the user's.
// With no prefix, its other lines are offered as npm's weakest configuration file.
const keyNpmConfig = "env.NPM_CONFIG_GLOBALCONFIG"

func (j *journal) setNpmConfig() {
	if public, _ := readPublicNpmrc(j.dirs); public != "" && (j.doc.Raw(keyNpmConfig) == "" || j.Wrote[keyNpmConfig] != "") {
		j.set(keyNpmConfig, getNpmrcPath(j.dirs))
	}
}
