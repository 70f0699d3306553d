// Package hostexec finds the programs that Paddock runs outside a sandbox.
//
// Any directory that the user can write may have been some sandbox's project,
// so PATH alone is not trusted. A program is accepted only in a system
// directory or, failing that, in a package manager's installation directory.
package hostexec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"paddock/engine/paths"
)

// ErrUntrusted means that a program exists only where a sandbox could have written it.
var ErrUntrusted = errors.New("a sandboxed command could have written it")

var systemDirs = []string{"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/local/bin", "/bin", "/sbin", "/nix/store", "/snap"}

// installDirs are relative to home unless absolute.
var installDirs = strings.Fields(`/opt/homebrew /home/linuxbrew/.linuxbrew /usr/local/Cellar /usr/local/Caskroom /usr/local/lib
	.local/bin .local/lib .local/share/claude .claude/local .nix-profile .npm-global .nvm .volta .bun .asdf
	.local/share/fnm .local/share/mise .local/share/pnpm .linuxbrew`)

// Find returns the absolute path of the program name on PATH. It skips each
// candidate for which one of isExcluded returns true.
func Find(name string, isExcluded ...func(path string) bool) (string, error) {
	if runtime.GOOS == "windows" { // which has no sandbox
		return exec.LookPath(name)
	}
	var installed, untrusted string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil || !filepath.IsAbs(dir) {
			continue
		}
		chain := listLinkChain(path)
		hasAny := func(matches func(string) bool) bool { return slices.ContainsFunc(chain, matches) }
		switch {
		case slices.ContainsFunc(isExcluded, hasAny), hasAny(func(link string) bool { return !isSystemPath(link) && !isInstallPath(link) }):
			untrusted = path
		case !hasAny(func(link string) bool { return !isSystemPath(link) }):
			return chain[0], nil
		case installed == "":
			installed = chain[0]
		}
	}
	switch {
	case installed != "":
		return installed, nil
	case untrusted != "":
		return "", fmt.Errorf("%s was not run: %w\n  install %s with the system's package manager, or in ~/.local/bin", untrusted, ErrUntrusted, name)
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

// Command is exec.CommandContext for the program that Find returns. If there is none, running the command returns Find's error.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	path, err := Find(name)
	if err != nil {
		return &exec.Cmd{Path: name, Err: err}
	}
	command := exec.CommandContext(ctx, path, args...)
	command.Env = append(os.Environ(), FilterPath())
	return command
}

// FilterPath returns the PATH variable without its untrusted directories, for
// a program that runs others, as xdg-open and `#!/usr/bin/env node` do.
func FilterPath() string {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		resolved := paths.Real(dir)
		return runtime.GOOS != "windows" && (!filepath.IsAbs(dir) || !isSystemPath(resolved) && !isInstallPath(resolved))
	})
	if len(dirs) == 0 {
		dirs = []string{"/usr/bin"} // an empty PATH means the working directory
	}
	return "PATH=" + strings.Join(dirs, string(filepath.ListSeparator))
}

// listLinkChain returns path and each link target that it leads to, with their directories resolved.
func listLinkChain(path string) []string {
	const maxLinks = 40
	var chain []string
	for range maxLinks {
		path = filepath.Join(paths.Real(filepath.Dir(path)), filepath.Base(path))
		chain = append(chain, path)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = paths.AbsFrom(filepath.Dir(path), target)
	}
	return append(chain, paths.Real(chain[0]))
}

func isSystemPath(path string) bool {
	if slices.ContainsFunc(systemDirs, func(dir string) bool { return paths.Within(path, dir) }) || paths.Within(path, "/etc/alternatives") {
		return true
	}
	for ; !canModify(path); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return true
		}
	}
	return false
}

func isInstallPath(path string) bool {
	home, err := os.UserHomeDir()
	if err != nil {
		return false
	}
	home = paths.Real(home)
	return slices.ContainsFunc(installDirs, func(dir string) bool { return paths.Within(path, paths.AbsFrom(home, dir)) })
}
