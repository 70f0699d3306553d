package plan

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
)

// readGitPointer follows a file in which git keeps a path, or returns "".
func readGitPointer(file, prefix string) string {
	text, err := safefile.ReadSmall(file)
	path, found := strings.CutPrefix(strings.TrimRight(text, "\r\n"), prefix)
	if err != nil || !found || path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Dir(file) + "/" + path // not cleaned, since ".." may follow a link
	}
	return paths.Real(path)
}

// ListRepositoryDirs lists the git directories that a commit in project writes. A .git
// file is believed only if the directory that it names points back, since a sandbox could have written it.
func ListRepositoryDirs(project string) []string {
	dotGit := filepath.Join(project, ".git")
	dir := readGitPointer(dotGit, "gitdir: ")
	switch info, err := os.Lstat(dotGit); {
	case err == nil && info.IsDir():
		return []string{dotGit}
	case dir == "" || paths.Within(dir, project):
		return nil
	case readGitPointer(filepath.Join(dir, "gitdir"), "") == dotGit && readGitPointer(filepath.Join(dir, "commondir"), "") == filepath.Dir(filepath.Dir(dir)):
		return []string{filepath.Dir(filepath.Dir(dir))}
	}
	config, _ := safefile.ReadSmall(filepath.Join(dir, "config"))
	settings, _ := parseGitConfig(config)
	if slices.ContainsFunc(settings, func(s gitSetting) bool { return s.isOwnWorktree(dir) && paths.AbsFrom(dir, s.value) == project }) {
		return []string{dir}
	}
	return nil
}

// ListRedirectionTargets returns the paths outside the protected names that run because of what is in dir: what its
// repository's config names, and the targets of the links among its protected entries. It also returns each link on the way.
func ListRedirectionTargets(home, dir string) (targets []string) {
	git := gitControls{home: home, seen: map[string]bool{}}
	if filepath.Base(dir) == ".git" {
		git.addGitDir(dir, filepath.Dir(dir))
	} else {
		git.addTree(dir)
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if policy.ProtectedName(entry.Name()) {
			git.paths = append(git.paths, filepath.Join(dir, entry.Name()))
		}
	}
	for _, subpath := range policy.ProtectedSubpaths() {
		git.paths = append(git.paths, filepath.Join(dir, subpath))
	}
	resolver := Resolver{}
	addTarget := func(path string) ResolvedPath {
		resolved := resolver.Resolve(path)
		if len(resolved.Links) > 0 {
			targets = append(targets, resolved.Path)
		}
		return resolved
	}
	for _, path := range git.paths {
		resolved := addTarget(path)
		if resolved.Info == nil || !resolved.Info.IsDir() {
			continue
		}
		children, _ := os.ReadDir(resolved.Path)
		for _, child := range children {
			if child.Type() == fs.ModeSymlink { // a hook is often a link to a script in the project
				addTarget(filepath.Join(resolved.Path, child.Name()))
			}
		}
	}
	for _, path := range git.configured {
		// The default hooks directory is protected in its own right, and its samples stay writable.
		if !strings.HasSuffix(path, "/.git/hooks") {
			targets = append(targets, path)
		}
	}
	for _, resolved := range resolver {
		for link := range resolved.Links {
			// A link to a directory above dir is not a way into it.
			if !paths.Within(dir, link) && !slices.Contains(targets, link) {
				targets = append(targets, link)
			}
		}
	}
	return targets
}

// gitControls gathers the paths through which repositories can be made to run something.
type gitControls struct {
	home  string
	seen  map[string]bool
	paths []string
	// configured are those of paths that a config names.
	configured []string
}

// addTree takes the directory that holds a .git.
func (g *gitControls) addTree(tree string) {
	dotGit := filepath.Join(tree, ".git")
	dir := dotGit
	if info, err := os.Lstat(dotGit); err == nil && !info.IsDir() {
		g.paths = append(g.paths, dotGit)
		if dir = readGitPointer(dotGit, "gitdir: "); dir == "" {
			dir = paths.Real(dotGit)
		}
	}
	g.addGitDir(dir, tree)
}

func (g *gitControls) addGitDir(dir, tree string) {
	if g.seen[dir] || dir == "" {
		return
	}
	g.seen[dir] = true
	for _, name := range policy.GitControls() {
		g.paths = append(g.paths, filepath.Join(dir, name))
	}
	g.addConfig(filepath.Join(dir, "config"), tree)
	g.addConfig(filepath.Join(dir, "config.worktree"), tree)
	g.addGitDir(readGitPointer(filepath.Join(dir, "commondir"), ""), tree)
	g.addBelow(filepath.Join(dir, "worktrees"))
	g.addBelow(filepath.Join(dir, "modules"))
}

// addBelow goes down to the git directories, since a submodule's name may hold slashes.
func (g *gitControls) addBelow(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if _, err := os.Lstat(filepath.Join(path, "HEAD")); err == nil {
			g.addGitDir(paths.Real(path), path)
		} else if entry.IsDir() {
			g.addBelow(path)
		}
	}
}

func (g *gitControls) addConfig(file, tree string) {
	if g.seen[file] {
		return
	}
	g.seen[file] = true
	text, _ := safefile.ReadSmall(file)
	// git refuses to run with a config that has a syntax error, and any change to one needs approval.
	settings, _ := parseGitConfig(strings.ReplaceAll(text, "\x00", ""))
	for _, s := range settings {
		path := s.value
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = filepath.Join(g.home, rest)
		}
		switch {
		case path == "":
		case s.key == "core.hookspath" && paths.AbsFrom(tree, path) != tree:
			g.addConfigured(paths.AbsFrom(tree, path))
		case s.key == "include.path" || s.key == "includeif.path":
			g.addConfigured(paths.AbsFrom(filepath.Dir(file), path))
			g.addConfig(paths.AbsFrom(filepath.Dir(file), path), tree)
		}
	}
}

func (g *gitControls) addConfigured(path string) {
	g.paths = append(g.paths, path)
	g.configured = append(g.configured, path)
}
