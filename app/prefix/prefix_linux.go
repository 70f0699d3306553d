// Package prefix is the program to which Claude Code passes each command while the toggle is on.
// It runs the user's hooks, MCP servers and status line unchanged, and confines everything else.
package prefix

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"paddock/app/supervisor"
	"paddock/engine/attach"
	"paddock/engine/credentials"
	"paddock/engine/paths"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
	"paddock/engine/toolcall"
)

// Run runs the command in args, and returns its exit status. It does not return if the command replaces this process.
func Run(args []string) (int, error) {
	if len(args) != 1 {
		return sandbox.StatusNoSandbox, errors.New("this is Claude Code's shell prefix, which takes one argument\n  to sandbox a command yourself: paddock run -- COMMAND")
	}
	text := args[0]
	dirs, err := paths.FromEnv()
	if err != nil {
		return sandbox.StatusNoSandbox, err
	}
	config := attach.ReadPrefixConfig(dirs)
	if isUserProgram(text) {
		return replaceProcess(buildUserProgramArgs(text, config), os.Environ())
	}
	shellArgs := buildShellArgs(text, config)
	pid, err := strconv.Atoi(os.Getenv("CLAUDE_PID"))
	if err != nil {
		pid = os.Getppid()
	}
	claude := sessions.Identify(pid)
	switch {
	case isInBuiltinSandbox(claude):
		return replaceProcess(shellArgs, buildBuiltinEnv(dirs, config))
	case attach.IsReleased(dirs, claude):
		return replaceProcess(shellArgs, os.Environ())
	}
	result, err := supervisor.RunShell(dirs, claude, shellArgs)
	if result.Unconfined {
		return replaceProcess(shellArgs, os.Environ())
	}
	if cwdFile := toolcall.Split(text).CwdFile; cwdFile != "" && result.Dir != "" {
		err = errors.Join(err, os.WriteFile(cwdFile, []byte(result.Dir), 0o600))
	}
	return result.Status, err
}

// isUserProgram reports whether text is a hook, an MCP server or the status line. Claude Code sets
// CLAUDE_PROJECT_DIR for those alone, but a user may export it, so a tool call is also recognised
// by the form of its script and by its output file. A command's text can change neither.
func isUserProgram(text string) bool {
	stdout, err := os.Stdout.Stat()
	return os.Getenv("CLAUDE_PROJECT_DIR") != "" && !toolcall.IsScript(text) && err == nil && !stdout.Mode().IsRegular()
}

func buildUserProgramArgs(text string, config attach.PrefixConfig) []string {
	if config.UserPrefix != "" {
		return append(splitUserPrefix(config.UserPrefix), text)
	}
	// An MCP server gets no CLAUDE_PID. It normally starts with no shell, which would drop variables with unusual names.
	if os.Getenv("CLAUDE_PID") == "" {
		if words, isLiteral := toolcall.ParseWords(text); isLiteral && len(words) > 0 {
			if _, err := exec.LookPath(words[0]); err == nil {
				return words
			}
		}
	}
	return []string{"/bin/sh", "-c", text}
}

// buildShellArgs uses the shell for which Claude Code wrote the script. It passes that shell as SHELL.
func buildShellArgs(script string, config attach.PrefixConfig) []string {
	if config.UserPrefix != "" {
		return append(splitUserPrefix(config.UserPrefix), script)
	}
	shell := os.Getenv("SHELL")
	if name := filepath.Base(shell); !strings.Contains(name, "bash") && !strings.Contains(name, "zsh") {
		shell = "/bin/bash"
	}
	return []string{shell, "-c", script}
}

// splitUserPrefix splits as Claude Code does: the arguments start at the last " -".
func splitUserPrefix(value string) []string {
	program, arguments, hasArguments := strings.CutLast(value, " -")
	if !hasArguments {
		return []string{value}
	}
	return append([]string{program}, strings.Fields("-"+arguments)...)
}

// isInBuiltinSandbox does not rely on SANDBOX_RUNTIME alone, which a project's settings could set.
// Inside that sandbox, Claude Code is in another PID namespace.
func isInBuiltinSandbox(claude sessions.Session) bool {
	if os.Getenv("SANDBOX_RUNTIME") == "" {
		return false
	}
	noNewPrivileges, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	sessionLeader, _ := unix.Getsid(0)
	return noNewPrivileges == 1 && (sessionLeader == 0 || !claude.IsAncestor())
}

// buildBuiltinEnv removes secrets, and points tools at caches that the built-in sandbox can write.
func buildBuiltinEnv(dirs paths.Dirs, config attach.PrefixConfig) []string {
	// That sandbox sets these itself, and its proxy URLs may contain a login.
	keep := slices.Concat(config.KeepEnv, []string{"GIT_SSH_COMMAND", "GIT_CONFIG_PARAMETERS", "SRT_*"})
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.Contains(value, "@localhost:") || strings.Contains(value, "@127.0.0.1:") {
			if strings.Contains(strings.ToUpper(name), "PROXY") {
				keep = append(keep, name)
			}
		}
	}
	cmd := exec.Cmd{Env: slices.Concat(credentials.FilterEnv(os.Environ(), keep), sandbox.ListCacheVariables(attach.GetBuiltinCacheDir(dirs)))}
	if config.Npmrc != "" && os.Getenv("NPM_CONFIG_USERCONFIG") == "" {
		cmd.Env = append(cmd.Env, "NPM_CONFIG_USERCONFIG="+config.Npmrc)
	}
	return cmd.Environ() // a later variable replaces an earlier one
}

func replaceProcess(args, env []string) (int, error) {
	program, err := exec.LookPath(args[0])
	if err != nil {
		return sandbox.StatusNotFound, err
	}
	err = syscall.Exec(program, args, env)
	return sandbox.StatusNotExecutable, fmt.Errorf("%s: %w", program, err)
}
