package runner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
	"paddock/engine/settings"
)

// ClaudeSession is a plain `claude` under the toggle.
type ClaudeSession struct {
	Process sessions.Session
	// ID is Claude Code's session ID, which changes on /clear and /resume.
	ID   string
	View *settings.View
}

// hasID reports whether ID is known, and safe to use as a file name.
func (s ClaudeSession) hasID() bool { return s.ID != "" && !strings.ContainsAny(s.ID, `./\`) }

// GetSessionTempDir returns the host directory that the session's commands see as /tmp.
func GetSessionTempDir(dirs paths.Dirs, process sessions.Session) string {
	return filepath.Join(dirs.Cache, "sessions", process.Process())
}

// RemoveStaleTempDirs removes the /tmp of each session that has ended.
func RemoveStaleTempDirs(dirs paths.Dirs) {
	parent := filepath.Dir(GetSessionTempDir(dirs, sessions.Session{}))
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !sessions.ParseProcess(entry.Name()).IsRunning() {
			_ = safefile.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}

// instructionNames are the entries of Claude Code's directory that the model is told to read or run.
var instructionNames = []string{"CLAUDE.md", "keybindings.json", "agents", "commands", "hooks", "output-styles", "plugins", "rules", "scripts", "skills", "workflows"}

// listProjectNames returns the names under which Claude Code may file this session: its directory's, and its repository's.
func (s ClaudeSession) listProjectNames() []string {
	cwd := s.View.Cwd
	project := s.View.Dirs.Project(cwd)
	mainTree, _, _ := strings.Cut(project, "/"+policy.AgentWorktrees+"/")
	names := []string{paths.Encode(cwd), paths.Encode(project), paths.Encode(mainTree)}
	for _, gitDir := range sandbox.ListRepositoryDirs(project) {
		if filepath.Base(gitDir) == ".git" {
			names = append(names, paths.Encode(filepath.Dir(gitDir)))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// GetOutputDir returns the directory in which Claude Code saves the session's large outputs, or "" if the ID is unknown.
func (s ClaudeSession) GetOutputDir() string {
	if !s.hasID() {
		return ""
	}
	return filepath.Join(s.View.Dirs.Claude, "projects", paths.Encode(s.View.Cwd), s.ID)
}

func (s ClaudeSession) listMemoryDirs() []string {
	dirs := s.View.Dirs
	memoryDirs := []string{filepath.Join(dirs.Claude, "agent-memory")}
	for _, name := range s.listProjectNames() {
		memoryDirs = append(memoryDirs, filepath.Join(dirs.Claude, "projects", name, "memory"))
	}
	if custom := s.View.User().GetString("autoMemoryDirectory"); custom != "" {
		memoryDirs = append(memoryDirs, dirs.Expand(dirs.Claude, custom))
	}
	return memoryDirs
}

// ListCommandRules returns what the session's commands need beyond BuildFilePolicy.
func (s ClaudeSession) ListCommandRules() []policy.PathRule {
	dirs := s.View.Dirs
	rules := []policy.PathRule{
		policy.Grant(policy.Writable, "the session's /tmp", GetSessionTempDir(dirs, s.Process)),
		// Each command loads the user's aliases, and Claude Code's own check on rm, from these.
		policy.Grant(policy.Readable, "Claude Code's shell setup", filepath.Join(dirs.Claude, "shell-snapshots")),
		policy.Grant(policy.Readable, "Claude Code's shell setup", filepath.Join(dirs.Claude, "rm-guard")),
	}
	for _, name := range instructionNames {
		rules = append(rules, policy.BuiltIn(policy.Readable, "the agent's instructions", filepath.Join(dirs.Claude, name)))
	}
	// Read-only, because Claude Code would follow a link that a command left there.
	for _, dir := range s.listMemoryDirs() {
		rules = append(rules, policy.BuiltIn(policy.Readable, "the agent's memory", dir))
	}
	if outputDir := s.GetOutputDir(); outputDir != "" {
		rules = append(rules, policy.Grant(policy.Readable, "this session's output", outputDir))
		for _, name := range s.listProjectNames() {
			taskDir := filepath.Join(dirs.ClaudeTemp, name, s.ID)
			rules = append(rules,
				policy.Grant(policy.Readable, "this session's output", taskDir),
				policy.Grant(policy.Writable, "this session's scratchpad", filepath.Join(taskDir, "scratchpad")))
		}
	}
	for _, dir := range s.Process.ReadFlags().AdditionalDirs {
		rules = append(rules, policy.BuiltIn(policy.Writable, "a directory that --add-dir names", dirs.Expand(s.View.Cwd, dir)))
	}
	return rules
}

// ListToolRules returns what Claude Code's own file tools need beyond BuildFilePolicy: the commands' rules, and the client's own state.
func (s ClaudeSession) ListToolRules(transcriptPath string) []policy.PathRule {
	dirs := s.View.Dirs
	rules := s.ListCommandRules()
	grant := func(effect policy.Effect, all ...string) {
		for _, path := range all {
			rules = append(rules, policy.Grant(effect, "the agent's own state", path))
		}
	}
	grant(policy.Writable, s.listMemoryDirs()...)
	grant(policy.Writable, filepath.Join(dirs.Claude, "plans"), filepath.Join(s.View.Cwd, ".claude", "agent-memory"), filepath.Join(s.View.Cwd, ".claude", "agent-memory-local"))
	if !s.hasID() {
		return rules
	}
	grant(policy.Readable, filepath.Join(dirs.Claude, "uploads", s.ID), filepath.Join(dirs.Claude, "image-cache", s.ID))
	if sessionDir, isTranscript := strings.CutSuffix(transcriptPath, ".jsonl"); isTranscript && filepath.IsAbs(sessionDir) {
		grant(policy.Readable, transcriptPath, sessionDir)
	}
	return rules
}
