//go:build unix

package plan

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"paddock/engine/paths"
	"paddock/engine/policy"
)

// pathPlanner expands the globs and protected names of a policy into rules for the paths that exist.
type pathPlanner struct {
	*ResolvedRules
	dirs    paths.Dirs
	project string
	index   index
	// finders list, each time they are called, paths that are to be protected.
	finders []func() ([]string, error)
}

func newPathPlanner(files *policy.Files, dirs paths.Dirs, project string) *pathPlanner {
	return &pathPlanner{ResolvedRules: newResolvedRules(files), dirs: dirs, project: project, index: index{dir: filepath.Join(dirs.Cache, "index")}}
}

func (s *pathPlanner) isWritable(path string) bool { return s.At(path).Effect == policy.Writable }

// expandRules turns globs, and the names that are protected everywhere, into plain rules.
// The broker evaluates protections at each write, so with it only the globs that hide or open are expanded.
func (s *pathPlanner) expandRules(usesBroker bool) error {
	if err := s.expandGlobs(usesBroker); err != nil || usesBroker {
		return err
	}
	var searched []string
	for i := 0; i < len(s.Rules()); i++ { // which grow on the way
		rule := s.Rules()[i]
		if rule.Effect != policy.Writable || rule.Glob || rule.Strength == policy.Firm || slices.Contains(searched, rule.Path) {
			continue
		}
		if info := s.Resolve(rule.Path).Info; info == nil || !info.IsDir() || !s.isWritable(rule.Path) {
			continue
		}
		// Below another root, only the project has more to protect than that root's search finds.
		if s.isWritable(filepath.Dir(rule.Path)) && rule.Path != s.project {
			continue
		}
		searched = append(searched, rule.Path)
		if err := s.protectWithin(rule.Path); err != nil {
			return err
		}
	}
	return nil
}

func (s *pathPlanner) protectWithin(root string) error {
	everywhere := paths.Within(root, s.project)
	tree := &search{root: root, skipIgnored: true, writable: true, sort: func(dir string, entries []fs.DirEntry) ([]string, []string) {
		return sortProtected(entries, everywhere || dir == root)
	}}
	found, err := s.index.find(tree, "protected", map[bool]string{true: "everywhere"}[everywhere])
	if err != nil {
		return err
	}
	s.finders = append(s.finders, func() ([]string, error) {
		found, err := tree.run()
		return s.controls(found), err
	})
	protected := s.controls(found)
	if root == s.project {
		for _, name := range slices.Concat(policy.ProtectedNames(), policy.ProtectedSubpaths()) {
			protected = append(protected, filepath.Join(root, name))
		}
	}
	var rules []policy.PathRule
	for _, path := range protected {
		rules = append(rules, policy.RunsLaterRule(path))
		if info := s.Resolve(path).Info; info == nil || !info.IsDir() {
			continue
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			switch inside := filepath.Join(path, entry.Name()); {
			case entry.Type()&fs.ModeSymlink != 0: // a hook is often a link to a script in the project
				rules = append(rules, policy.RunsLaterRule(inside))
			case entry.IsDir() && strings.HasSuffix(inside, "/"+policy.AgentWorktrees):
				rules = append(rules, policy.BuiltIn(policy.Writable, "the project", inside))
			}
		}
	}
	s.addRules(rules...)
	return nil
}

// sortProtected reports a git folder by its HEAD. Other names count in a repository's top folder, or if loose is set.
func sortProtected(entries []fs.DirEntry, loose bool) (found, enter []string) {
	var head, store, cache bool
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == ".git":
			found, loose = append(found, name), true
		case policy.ProtectedName(name) || name == ".github":
			found = append(found, name)
		case entry.IsDir() && name != "node_modules":
			enter = append(enter, name)
		}
		head = head || entry.Name() == "HEAD"
		store = store || entry.Name() == "objects" || entry.Name() == "commondir"
		cache = cache || entry.Name() == "CACHEDIR.TAG"
	}
	if !loose {
		found = nil
	}
	if head && store {
		found = append(found, "HEAD")
		enter = slices.DeleteFunc(enter, func(name string) bool { return name == "objects" || name == "refs" })
	}
	if cache && len(found) == 0 {
		enter = nil
	}
	return found, enter
}

// controls replaces each repository among found by the paths that control it.
func (s *pathPlanner) controls(found []string) []string {
	git := gitControls{home: s.dirs.Home, seen: map[string]bool{}}
	for _, path := range found {
		switch dir, name := filepath.Dir(path), filepath.Base(path); name {
		case ".git":
			git.addTree(dir)
		case "HEAD":
			git.addGitDir(dir, dir)
		case ".github":
			for _, subpath := range policy.ProtectedSubpaths() {
				git.paths = append(git.paths, filepath.Join(dir, subpath))
			}
		default:
			git.paths = append(git.paths, path)
		}
	}
	return git.paths
}

func (s *pathPlanner) expandGlobs(usesBroker bool) error {
	byBase := map[string][]policy.PathRule{}
	for _, rule := range s.Rules() {
		if usesBroker && rule.Effect == policy.Protected && rule.Strength != policy.Firm {
			continue
		}
		if rule.Glob && (rule.Effect != policy.Writable || rule.Strength == policy.Firm || !s.isWritable(rule.Base)) {
			byBase[rule.Base] = append(byBase[rule.Base], rule)
		}
	}
	for _, base := range slices.Sorted(maps.Keys(byBase)) {
		rules := byBase[base]
		var patterns []string
		for _, rule := range rules {
			patterns = append(patterns, rule.Path)
		}
		tree := &search{root: base, sort: sortMatches(patterns), writable: s.isWritable(base)}
		found, err := s.index.find(tree, patterns...)
		if err != nil {
			return err
		}
		s.addRules(matching(rules, found)...)
		if rules = slices.DeleteFunc(rules, func(r policy.PathRule) bool { return r.Effect != policy.Protected }); len(rules) > 0 {
			s.finders = append(s.finders, func() (protected []string, err error) {
				found, err := tree.run()
				for _, rule := range matching(rules, found) {
					protected = append(protected, rule.Path)
				}
				return protected, err
			})
		}
	}
	return nil
}

func matching(globs []policy.PathRule, found []string) (plain []policy.PathRule) {
	for _, path := range found {
		for _, rule := range globs {
			if doublestar.MatchUnvalidated(rule.Path, path) {
				rule.Path, rule.Glob = path, false
				plain = append(plain, rule)
			}
		}
	}
	return plain
}

// sortMatches enters only the folders that could hold a match.
func sortMatches(patterns []string) func(string, []fs.DirEntry) ([]string, []string) {
	var ways []string
	for _, pattern := range patterns {
		for i := 1; i < len(pattern); i++ {
			if pattern[i] == '/' && !slices.Contains(ways, pattern[:i]) {
				ways = append(ways, pattern[:i])
			}
		}
	}
	return func(dir string, entries []fs.DirEntry) (found, enter []string) {
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, path) }
			if slices.ContainsFunc(patterns, matches) {
				found = append(found, entry.Name())
			}
			if entry.IsDir() && !IsKernelPath(path) && slices.ContainsFunc(ways, matches) {
				enter = append(enter, entry.Name())
			}
		}
		return found, enter
	}
}

// IsKernelPath reports whether path is in /proc, /sys or /dev.
func IsKernelPath(path string) bool {
	return paths.Within(path, "/proc") || paths.Within(path, "/sys") || paths.Within(path, "/dev")
}
