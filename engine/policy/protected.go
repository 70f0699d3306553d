package policy

import (
	"slices"
	"strings"
)

// AgentWorktrees is where Claude Code checks out other branches. Each is a project of its own.
const AgentWorktrees = ".claude/worktrees"

var protectedNames = [...]string{
	".claude", ".vscode", ".idea", ".opencode", "opencode.json", "opencode.jsonc", ".agents",
	".mcp.json", ".claude.json", ".codex", ".cursor", ".gemini", ".zed", ".nvim.lua", ".exrc", ".envrc", ".ripgreprc",
	".gitconfig", ".gitmodules", ".husky", ".githooks", ".pre-commit-config.yaml",
	".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".profile",
	".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout",
}

// ProtectedNames are the files and directories that a program outside the sandbox would later run.
func ProtectedNames() []string { return slices.Clone(protectedNames[:]) }

// ProtectedName ignores case, as some file systems do.
func ProtectedName(name string) bool {
	return slices.Contains(protectedNames[:], strings.ToLower(name))
}

var protectedSubpaths = [...]string{".github/hooks", ".github/mcp.json"}

// ProtectedSubpaths are protected like ProtectedNames, in a directory that is otherwise writable.
func ProtectedSubpaths() []string { return slices.Clone(protectedSubpaths[:]) }

// IsInertName reports whether a regular file at a protected, slash-separated path runs nothing, whatever it contains.
func IsInertName(path string) bool {
	parts := strings.Split(path, "/")
	if len(parts) < 2 {
		return false
	}
	dir := parts[len(parts)-2]
	name := parts[len(parts)-1]
	isGitSample := dir == "hooks" && strings.HasSuffix(name, ".sample")
	return isGitSample || dir == ".vscode" && name == "extensions.json"
}

// GitControls are the entries of a git directory that make git run something, or look elsewhere for it.
func GitControls() []string { return slices.Clone(gitControls[:]) }

var gitControls = [...]string{"hooks", "config", "config.worktree", "commondir"}

// IsGitControl reports whether name is one of GitControls, in any case.
func IsGitControl(name string) bool { return slices.Contains(gitControls[:], strings.ToLower(name)) }

// RunsLater reports whether a path, slash-separated and relative to a project,
// is or lies in something that would later run outside the sandbox.
// In node_modules only a repository's controls count, since many packages ship editor settings.
func RunsLater(relativePath string) bool {
	parts := strings.Split(strings.ToLower(relativePath), "/")
	isDependency := false
	for i := 0; i < len(parts); i++ {
		rest := parts[i+1:]
		switch {
		case parts[i] == ".git":
			return controlsGit(rest)
		case isDependency || parts[i] == "node_modules":
			isDependency = true
		case len(rest) > 0 && parts[i]+"/"+rest[0] == AgentWorktrees:
			i++
		case len(rest) > 0 && slices.Contains(protectedSubpaths[:], parts[i]+"/"+rest[0]):
			return true
		case ProtectedName(parts[i]):
			return true
		}
	}
	return false
}

// controlsGit takes a path inside a git directory. A submodule's name may have any number of parts.
func controlsGit(parts []string) bool {
	if len(parts) == 0 || parts[0] != "modules" && parts[0] != "worktrees" {
		return len(parts) > 0 && IsGitControl(parts[0])
	}
	for _, part := range parts[min(2, len(parts)):] {
		if part == "refs" || part == "logs" || part == "objects" {
			return false // a branch may be called "config"
		}
		if IsGitControl(part) {
			return true
		}
	}
	return false
}
