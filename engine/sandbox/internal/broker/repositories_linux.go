package broker

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox/internal/plan"
)

const (
	// repositoryCacheLifetime is how long a change to a repository's config or links can go unnoticed.
	repositoryCacheLifetime = 500 * time.Millisecond
	// nestedSearchLifetime is how long the result of findNestedRepositories is used.
	nestedSearchLifetime = 5 * time.Second
	maxSearchedEntries   = 200_000
	maxCachedDirs        = 16 << 10
)

// repositoryCache maps a directory to the paths that its repository and its links make a program run.
// It is filled as the sandbox writes, so start-up does not depend on what the project holds.
type repositoryCache struct {
	targets map[string][]string
	expiry  time.Time
}

func hasEntry(dir, name string) bool {
	var stat unix.Stat_t
	return unix.Lstat(dir+"/"+name, &stat) == nil
}

// hasHead reports whether dir has a HEAD of a type that git accepts.
func hasHead(dir string) bool {
	info, err := os.Lstat(dir + "/HEAD")
	return err == nil && (info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink)
}

func (r *rules) listRedirectionTargets(dir string, isRoot bool) []string {
	targets, found := r.repositories.targets[dir]
	if !found {
		if isRoot || hasEntry(dir, ".git") {
			targets = plan.ListRedirectionTargets(r.Dirs.Home, dir)
		}
		r.repositories.targets[dir] = targets
	}
	return targets
}

// listControls returns the redirection targets of the writable roots and of the repositories above path that contain path or lie below it.
func (r *rules) listControls(path string) (controls []string) {
	now := time.Now()
	if now.After(r.repositories.expiry) || len(r.repositories.targets) > maxCachedDirs {
		r.repositories = repositoryCache{targets: map[string][]string{}, expiry: now.Add(repositoryCacheLifetime)}
	}
	addTargets := func(dir string, isRoot bool) {
		for _, target := range r.listRedirectionTargets(dir, isRoot) {
			if paths.Within(path, target) || paths.Within(target, path) {
				controls = append(controls, target)
			}
		}
	}
	for _, root := range r.roots {
		addTargets(root, true)
	}
	if isHookName(filepath.Base(path)) && now.After(r.nestedExpiry) && !strings.Contains(path, "/node_modules/") && !strings.Contains(path, "/.git/") {
		r.nestedRepositories = findNestedRepositories(r.Dirs.Project(r.Dir))
		r.nestedExpiry = time.Now().Add(nestedSearchLifetime)
	}
	for _, dir := range r.nestedRepositories {
		addTargets(dir, false)
	}
	for end := strings.LastIndexByte(path, '/'); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		addTargets(path[:end], false)
	}
	return controls
}

// isHookName reports whether git may run a file of this name from core.hooksPath.
func isHookName(name string) bool {
	switch name {
	case "commit-msg", "prepare-commit-msg", "applypatch-msg", "reference-transaction", "push-to-checkout", "proc-receive", "fsmonitor-watchman", "sendemail-validate":
		return true
	}
	return (strings.HasPrefix(name, "pre-") || strings.HasPrefix(name, "post-")) && !strings.Contains(name, ".")
}

// findNestedRepositories searches project. One of them may keep its hooks outside its own
// tree, where no lookup from the written path finds it. Only a write of a hook's name pays for this.
func findNestedRepositories(project string) (dirs []string) {
	entryCount := 0
	_ = filepath.WalkDir(project, func(path string, entry fs.DirEntry, _ error) error {
		entryCount++
		switch {
		case entry == nil || entryCount > maxSearchedEntries:
			return fs.SkipAll
		case entry.Name() == ".git":
			dirs = append(dirs, filepath.Dir(path))
		}
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return nil
	})
	return dirs
}

// isOpenedBy reports whether the rule that makes a path writable names control, or a path in it.
func isOpenedBy(access policy.Access, control string) bool {
	return access.Effect == policy.Writable && access.By.Strength > policy.Default && access.By.Base == "" && paths.Within(access.By.Path, control)
}

// isRedirectionTarget reports whether a protected link, core.hooksPath or an include leads to path.
func (r *rules) isRedirectionTarget(path string, access policy.Access) bool {
	return slices.ContainsFunc(r.listControls(path), func(control string) bool { return paths.Within(path, control) && !isOpenedBy(access, control) })
}

// isGitControl finds the controls that policy.RunsLater cannot: a .git file, those of a git directory that is itself
// a writable root, and those of a directory that git takes for a repository because it has a HEAD.
func isGitControl(path string, access policy.Access) bool {
	lowerPath := strings.ToLower(path)
	if strings.HasSuffix(lowerPath, "/.git") {
		return true
	}
	if start := strings.Index(lowerPath, "/.git/"); start >= 0 {
		if policy.RunsLater(lowerPath[start+1:]) {
			return !isOpenedControl(access)
		}
		// A submodule's name can end in "refs" or "logs", below which RunsLater protects nothing.
		if !strings.Contains(lowerPath[start:], "/modules/") {
			return false
		}
	}
	if strings.HasSuffix(path, "/HEAD") && !hasHead(filepath.Dir(path)) && hasActiveControls(filepath.Dir(path)) {
		return true
	}
	for end := len(path); end > 0; {
		start := strings.LastIndexByte(path[:end], '/')
		if policy.IsGitControl(path[start+1:end]) && hasHead(path[:start]) && !isOpenedBy(access, path[:end]) {
			return true
		}
		end = start
	}
	return false
}

func isOpenedControl(access policy.Access) bool {
	_, rest, found := strings.Cut(access.By.Path, "/.git/")
	return found && isOpenedBy(access, access.By.Path) && policy.RunsLater(".git/"+rest)
}

// hasActiveControls reports whether a HEAD in dir would give effect to files that were written unprotected.
func hasActiveControls(dir string) bool {
	return slices.ContainsFunc(policy.GitControls(), func(name string) bool {
		info, err := os.Lstat(dir + "/" + name)
		if err != nil || name != "hooks" || !info.IsDir() {
			return err == nil
		}
		hooks, err := os.ReadDir(dir + "/hooks")
		return err != nil || slices.ContainsFunc(hooks, func(hook os.DirEntry) bool { return !strings.HasSuffix(hook.Name(), ".sample") })
	})
}

// isGitMetadata reports whether only git reads the protected file at path. A file called "config" in .claude is not git's.
func (r *rules) isGitMetadata(path string) bool {
	dir := filepath.Dir(path)
	if r.evaluateLocation(dir+"/file").level != unprotected || r.isRedirectionTarget(path, r.At(path)) {
		return false
	}
	return !slices.Contains(r.roots, dir) || filepath.Base(path) != ".git" || !hasEntry(dir, ".git")
}
