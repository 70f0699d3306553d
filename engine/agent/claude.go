package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"paddock/engine/attach"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
	"paddock/engine/sessions"
	"paddock/engine/settings"
)

// getClaudeHookPort returns 0 where the sandbox has no loopback of its own.
func getClaudeHookPort() uint16 {
	if runtime.GOOS != "linux" {
		return 0
	}
	return 61081
}

// buildClaudeSettings turns Claude Code's own sandbox off, and adds the hooks through which the model learns of a denial.
func buildClaudeSettings() string {
	overrides := map[string]any{"sandbox": map[string]bool{"enabled": false}}
	if port := getClaudeHookPort(); port != 0 {
		hooks := []map[string]string{{"type": "http", "url": fmt.Sprintf("http://127.0.0.1:%d/", port)}}
		overrides["hooks"] = map[string][]map[string]any{
			"PostToolUse":        {{"matcher": "Bash|WebFetch|mcp__.*", "hooks": hooks}},
			"PostToolUseFailure": {{"hooks": hooks}},
		}
	}
	return settings.JSON(overrides)
}

func furnishClaude(w *Wrapped) error {
	if lock, locked := w.view.Locked(settings.KeyEnabled); locked && lock.Text == "true" {
		return fmt.Errorf("your organisation keeps Claude Code's own sandbox on in %s, and that cannot start inside Paddock's\n  run plain `claude`, with `paddock on` if it is allowed", lock.Source.File)
	}
	release, err := sessions.Register(w.view.Dirs, w.view.Cwd)
	if err != nil {
		return err
	}
	w.atEnd(func() error { release(); return nil })
	return errors.Join(w.copySettings(), w.copyState(), w.shareSessions())
}

// copySettings leaves out the toggle's keys and hooks, which lead to a service that the sandbox cannot reach.
func (w *Wrapped) copySettings() error {
	_, text, err := attach.PreviewUninstall(w.view.Dirs)
	if err != nil {
		return err
	}
	doc, err := settings.Parse(w.view.Dirs.UserSettings(), text)
	if err != nil {
		return err
	}
	w.Files = append(w.Files, policy.Grant(policy.Protected, "the settings", filepath.Join(w.private, "settings.json")))
	return errors.Join(doc.Set(settings.KeyEnabled, false), w.write("settings.json", doc.Bytes()))
}

type object = map[string]json.RawMessage

// ownState is a .claude.json that speaks of one project alone.
type ownState struct{ top, project object }

func readState(data []byte, project string) (s ownState) {
	var projects map[string]object
	s = ownState{object{}, object{}}
	var top object
	if json.Unmarshal(data, &top) == nil {
		_ = json.Unmarshal(top["projects"], &projects)
		maps.Copy(s.top, top)
		maps.Copy(s.project, projects[project])
	}
	delete(s.top, "githubRepoPaths")
	return s
}

func (s ownState) encode(project string) []byte {
	s.top["projects"], _ = json.Marshal(map[string]object{project: s.project})
	data, _ := json.Marshal(s.top)
	return data
}

// copyState gives the agent a .claude.json. The host's is never written. What
// the user answered inside is remembered apart, so that it is not asked at each start.
func (w *Wrapped) copyState() error {
	const name = ".claude.json"
	project := w.view.Dirs.Project(w.view.Cwd)
	answers := filepath.Join(w.view.Dirs.State, "agents", paths.Encode(project)+".json")
	outside, _ := os.ReadFile(w.view.Dirs.ClaudeJSON)
	remembered, _ := os.ReadFile(answers)
	state, answered := readState(outside, project), readState(remembered, project)
	for _, pair := range [][2]object{{state.top, answered.top}, {state.project, answered.project}} {
		for key, value := range pair[1] {
			if old := string(pair[0][key]); old == "" || old == "false" {
				pair[0][key] = value
			}
		}
	}
	w.atEnd(func() error {
		inside, err := w.read(name)
		if err != nil {
			return nil
		}
		state := readState(inside, project)
		for _, part := range []object{state.top, state.project} {
			maps.DeleteFunc(part, func(key string, _ json.RawMessage) bool {
				return !strings.HasPrefix(key, "has") && key != "theme" && key != "oauthAccount" && key != "customApiKeyResponses" && key != "bypassPermissionsModeAccepted"
			})
		}
		return safefile.WritePrivate(answers, state.encode(project))
	})
	return w.write(name, state.encode(project))
}

// shareSessions passes through this folder's transcripts, its worktrees', and its repository's memory.
func (w *Wrapped) shareSessions() error {
	own, repository := paths.Encode(w.view.Cwd), paths.Encode(w.view.Dirs.Project(w.view.Cwd))
	names := []string{own}
	if repository != own {
		names = append(names, filepath.Join(repository, "memory"))
	}
	isWorktree := func(entry os.DirEntry) bool {
		return entry.IsDir() && strings.HasPrefix(entry.Name(), paths.Encode(filepath.Join(w.view.Cwd, policy.AgentWorktrees))+"-")
	}
	entries, _ := os.ReadDir(filepath.Join(w.host, "projects"))
	for _, entry := range entries {
		if isWorktree(entry) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		if err := w.share(filepath.Join("projects", name), filepath.Join("projects", name)); err != nil {
			return err
		}
	}
	w.atEnd(func() (err error) {
		inside := filepath.Join(w.private, "projects")
		if info, err := os.Lstat(inside); err != nil || !info.IsDir() {
			return nil
		}
		entries, _ := os.ReadDir(inside)
		for _, entry := range entries {
			if outside := filepath.Join(w.host, "projects", entry.Name()); isWorktree(entry) {
				w.shared[outside] = nil
				err = errors.Join(err, os.Rename(filepath.Join(inside, entry.Name()), outside))
			}
		}
		return err
	})
	return nil
}
