// Package agent prepares a whole coding agent to run inside the sandbox. The
// agent gets a config folder of its own, with only its named state passed
// through, so nothing that it writes there later runs unconfined.
package agent

import (
	"cmp"
	"os"
	"path/filepath"

	"paddock/engine/paths"
)

// Profile is what one agent needs.
type Profile struct {
	// Hosts are its API's and its login's. The URL in each of BaseURLs counts too.
	Hosts, BaseURLs []string
	// Variables are secret, and its own. Wrap adds those that its settings name.
	Variables []string
	// Args turn its own sandbox off, which cannot start inside another.
	Args []string
	// HookPort, if set, is the port inside the sandbox to which Args make it post each tool's result.
	HookPort uint16
	// Check, if set, refuses arguments that would turn it on again.
	Check func(args []string) error

	// HomeVariable names its config folder, which Home finds on the host.
	HomeVariable string
	Home         func(paths.Dirs) string
	// Login is copied in, and kept in step both ways.
	Login string
	// Shown are globs of what it may read there.
	Shown []string

	// furnish adds its settings and its sessions.
	furnish func(*Wrapped) error
}

// Find returns the profile for a program, or nil.
func Find(program string) *Profile {
	switch filepath.Base(program) {
	case "claude":
		return &Profile{
			Hosts:        []string{"api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"},
			BaseURLs:     []string{"ANTHROPIC_BASE_URL"},
			Variables:    []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN"},
			Args:         []string{"--settings", buildClaudeSettings()},
			HookPort:     getClaudeHookPort(),
			HomeVariable: "CLAUDE_CONFIG_DIR",
			Home:         func(dirs paths.Dirs) string { return dirs.Claude },
			Login:        ".credentials.json",
			Shown:        []string{"*.md", "*.sh", "*.py", "*.js", "keybindings.json", "agents", "commands", "hooks", "output-styles", "plugins", "rules", "skills"},
			furnish:      furnishClaude,
		}
	case "codex":
		return &Profile{
			Hosts:     []string{"api.openai.com", "auth.openai.com", "chatgpt.com"},
			BaseURLs:  []string{"OPENAI_BASE_URL"},
			Variables: []string{"OPENAI_*", "CODEX_API_KEY"},
			// It would wait at each exit for a prompt about its metrics host.
			Args:         []string{"--config", `sandbox_mode="danger-full-access"`, "--config", "analytics.enabled=false"},
			HomeVariable: "CODEX_HOME",
			Home: func(dirs paths.Dirs) string {
				return cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(dirs.Home, ".codex"))
			},
			Login:   "auth.json",
			Shown:   []string{"*.md", "prompts", "rules", "skills/[^.]*"}, // it writes skills/.system
			Check:   checkCodexArgs,
			furnish: furnishCodex,
		}
	}
	return nil
}
