// Package plan applies a file policy to the file system: it resolves symbolic
// links, expands globs, finds protected paths, and produces the regions that a
// back end turns into mounts or profile rules.
package plan

import (
	"crypto/sha256"
	"encoding/hex"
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

// ResolvedPath is a path with its symbolic links followed.
type ResolvedPath struct {
	Path  string
	Info  fs.FileInfo       // nil if the path does not exist
	Links map[string]string // each symbolic link that was followed, and its target
}

// Resolver follows symbolic links and caches the result for each directory.
type Resolver map[string]ResolvedPath

const maxLinks = 40

// Resolve follows the links in path, which is clean and absolute.
func (r Resolver) Resolve(path string) ResolvedPath { return r.followLinks(path, maxLinks) }

func (r Resolver) followLinks(path string, remainingLinks int) ResolvedPath {
	if cached, found := r[path]; found {
		return cached
	}
	resolved := ResolvedPath{Path: path}
	if dir := filepath.Dir(path); dir != path {
		resolved = r.followLinks(dir, remainingLinks)
		resolved.Path = filepath.Join(resolved.Path, filepath.Base(path))
		if resolved.Info == nil {
			return resolved
		}
	}
	resolved.Info, _ = os.Lstat(resolved.Path)
	if resolved.Info != nil && resolved.Info.Mode()&fs.ModeSymlink != 0 {
		link := resolved
		resolved.Info = nil
		target, err := os.Readlink(link.Path)
		if err == nil && remainingLinks > 0 {
			r[path] = resolved // terminates a link cycle
			resolved = r.followLinks(paths.AbsFrom(filepath.Dir(link.Path), target), remainingLinks-1)
		}
		links := map[string]string{link.Path: target}
		maps.Copy(links, link.Links)
		maps.Copy(links, resolved.Links)
		resolved.Links = links
	}
	r[path] = resolved
	return resolved
}

// ResolvedRules is a policy whose paths contain no symbolic links.
type ResolvedRules struct {
	*policy.Files
	Resolver
	// VisibleLinks are the links on the paths of allow rules, and ProtectedLinks those of protect rules.
	VisibleLinks, ProtectedLinks map[string]string

	writableRoots []string
	rejected      []policy.PathRule // allow rules that pass through a link which the sandbox can change
}

// newResolvedRules returns an empty rule set that knows the writable roots of files.
func newResolvedRules(files *policy.Files) *ResolvedRules {
	r := &ResolvedRules{Files: &policy.Files{}, Resolver: make(Resolver, 256), VisibleLinks: map[string]string{}, ProtectedLinks: map[string]string{}}
	for _, rule := range files.Rules() {
		if rule.Effect == policy.Writable && !rule.Glob {
			r.writableRoots = append(r.writableRoots, r.Resolve(rule.Path).Path)
		}
	}
	return r
}

// IsReplaceable reports whether path is below a writable root, so that a sandbox could have replaced it.
func (r *ResolvedRules) IsReplaceable(path string) bool {
	return slices.ContainsFunc(r.writableRoots, func(root string) bool { return path != root && paths.Within(path, root) })
}

// EscapeGlob escapes the glob metacharacters in path.
func EscapeGlob(path string) string { return globEscaper.Replace(path) }

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)

func (r *ResolvedRules) addRules(rules ...policy.PathRule) {
	resolvedRules := make([]policy.PathRule, 0, len(rules))
	for _, rule := range rules {
		resolved := r.Resolve(rule.Path)
		if rule.Glob {
			_, pattern := doublestar.SplitPattern(rule.Path)
			resolved = r.Resolve(rule.Base)
			rule.Path = EscapeGlob(strings.TrimSuffix(resolved.Path, "/")) + "/" + pattern
			rule.Base = resolved.Path
		} else {
			rule.Path = resolved.Path
			if rule.Base != "" && !paths.Within(resolved.Path, rule.Base) {
				rule.Base = filepath.Dir(resolved.Path)
			}
		}
		switch rule.Effect {
		case policy.Readable, policy.Writable:
			// An earlier sandbox could have pointed such a link at any target.
			if rule.Strength != policy.Firm && len(resolved.Links) > 0 && slices.ContainsFunc(slices.Collect(maps.Keys(resolved.Links)), r.IsReplaceable) {
				r.rejected = append(r.rejected, rule)
				continue
			}
			maps.Copy(r.VisibleLinks, resolved.Links)
		case policy.Protected:
			maps.Copy(r.ProtectedLinks, resolved.Links)
		case policy.Blank:
			if r.IsReplaceable(resolved.Path) {
				rule.Effect = policy.Protected // in a dotfiles repository, git would commit the blank file
			}
		}
		resolvedRules = append(resolvedRules, rule)
	}
	r.Add(resolvedRules...)
}

// ResolveRules follows the links in the rules of files. It does not expand globs.
func ResolveRules(files *policy.Files) *ResolvedRules {
	r := newResolvedRules(files)
	r.addRules(files.Rules()...)
	return r
}

// Evaluate returns a sandbox's access to an absolute path, following the links that exist now.
// It is safe for concurrent use.
func (r *ResolvedRules) Evaluate(path string) policy.Access {
	return r.At(Resolver{}.Resolve(filepath.Clean(path)).Path)
}

// Digest returns a short hash of parts for use as a file name.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
