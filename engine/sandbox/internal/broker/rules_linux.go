package broker

import (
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

// zone says what decides on a write.
type zone int

const (
	closedZone   zone = iota // a mount or Landlock refuses
	directZone               // Landlock allows, as in caches and /tmp
	brokeredZone             // the broker evaluates the policy
)

// level is how a path is protected, weakest first.
type level int

const (
	unprotected level = iota
	ask
	askOnce
	denied
)

type protection struct {
	level  level
	access policy.Access
}

// rules evaluates writes under one plan. fileSystemMu guards its cache.
type rules struct {
	*plan.Plan
	// roots are the paths of the plain rules that allow writing.
	roots []string
	// restrictedPaths are the paths of the plain rules that protect or hide something below a root.
	restrictedPaths []string
	// withoutSettings is the policy without the Firm protection of the project's settings files.
	withoutSettings *policy.Files
	repositories    repositoryCache
	// nestedRepositories is valid until nestedExpiry.
	nestedRepositories []string
	nestedExpiry       time.Time
}

func newRules(p *plan.Plan) *rules {
	r := &rules{Plan: p}
	for _, rule := range p.Rules() {
		if rule.Effect == policy.Writable && !rule.Glob && rule.Strength != policy.Firm {
			r.roots = append(r.roots, rule.Path)
		}
		if (rule.Effect == policy.Protected || rule.Effect == policy.Hidden) && !rule.Glob && p.IsReplaceable(rule.Path) {
			r.restrictedPaths = append(r.restrictedPaths, rule.Path)
		}
	}
	return r
}

// findMount returns the innermost region above path that is a mount.
func (r *rules) findMount(path string) *plan.Region {
	for ; path != ""; path = path[:strings.LastIndexByte(path, '/')] {
		if region := r.Layout[path]; region != nil && region.Info != nil {
			return region
		}
	}
	return r.Layout["/"]
}

func (r *rules) containsMount(dir string) bool {
	for path, region := range r.Layout {
		if region.Info != nil && paths.Within(path, dir) {
			return true
		}
	}
	return false
}

func (r *rules) findZone(path string) zone {
	switch region := r.findMount(path); {
	case paths.Within(path, "/dev") || paths.Within(path, "/proc"):
		return directZone
	case region.IsBrokered:
		return brokeredZone
	case region.Effect == policy.Writable || region.Effect == policy.Private:
		return directZone
	case slices.ContainsFunc(r.SystemDirs, func(dir string) bool { return paths.Within(path, dir) }):
		return directZone
	}
	return closedZone
}

func protectByDefault(path string) protection {
	return protection{ask, policy.Access{Effect: policy.Protected, By: policy.RunsLaterRule(path)}}
}

func isAskable(access policy.Access) bool {
	return access.Effect == policy.Protected && access.By.Strength == policy.Default && access.By.Source.Scope == policy.Paddock
}

// findAccess is At, but it also applies a rule to another spelling of its path on a file system that ignores case.
func (r *rules) findAccess(path string) policy.Access {
	for _, restricted := range r.restrictedPaths {
		length := len(restricted)
		if len(path) < length || len(path) > length && path[length] != '/' || path[:length] == restricted || !strings.EqualFold(path[:length], restricted) {
			continue
		}
		info, err := os.Lstat(restricted)
		otherInfo, otherErr := os.Lstat(path[:length])
		if err == nil && otherErr == nil && os.SameFile(info, otherInfo) {
			return r.At(restricted + path[length:])
		}
	}
	return r.At(path)
}

// classify returns the protection that the policy's own rules give to path.
func (r *rules) classify(path string) protection {
	switch access := r.findAccess(path); {
	case access.Effect == policy.Writable || access.Effect == policy.Private:
		return protection{unprotected, access}
	case isAskable(access):
		return protection{ask, access}
	case access.Effect == policy.Protected && r.isProjectSettings(path):
		return protection{askOnce, access}
	default:
		return protection{denied, access}
	}
}

// isProjectSettings reports whether path is a settings file of the project that no other rule denies.
// It differs between branches like any tracked file, so a checkout must be able to replace it.
func (r *rules) isProjectSettings(path string) bool {
	dir, name := filepath.Split(path)
	if name != "settings.json" && name != "settings.local.json" || filepath.Base(dir) != ".claude" {
		return false
	}
	if !paths.Within(path, r.Dirs.Project(r.Dir)) || paths.Within(path, paths.Real(r.Dirs.Claude)) || path == paths.Real(r.Dirs.UserSettings()) {
		return false
	}
	if r.withoutSettings == nil {
		r.withoutSettings = &policy.Files{}
		for _, rule := range r.Rules() {
			isSettingsRule := rule.Strength == policy.Firm && rule.Source.Scope == policy.Paddock && filepath.Base(filepath.Dir(rule.Path)) == ".claude"
			if !isSettingsRule || rule.Effect != policy.Protected || !paths.Within(rule.Path, r.Dirs.Project(r.Dir)) {
				r.withoutSettings.Add(rule)
			}
		}
	}
	access := r.withoutSettings.At(path)
	return access.Effect == policy.Writable || isAskable(access)
}

// evaluate returns the protection of a regular file at path.
func (r *rules) evaluate(path string) protection {
	p := r.evaluateLocation(path)
	if p.level == ask && policy.IsInertName(path) && !r.isRedirectionTarget(path, r.At(path)) {
		p.level = unprotected
	}
	return p
}

// evaluateLocation returns the protection of path, whatever is stored there.
func (r *rules) evaluateLocation(path string) protection {
	p := r.classify(path)
	_, isProtectedLink := r.ProtectedLinks[path]
	switch {
	case p.level == denied:
	case isProtectedLink || strings.HasPrefix(filepath.Base(path), temporaryPrefix):
		return protection{denied, policy.Access{Effect: policy.Protected, By: policy.Grant(policy.Protected, "the path to a protected file", path)}}
	case p.access.Effect == policy.Writable && p.access.By.Strength != policy.Firm:
		if isGitControl(path, p.access) || r.isRedirectionTarget(path, p.access) {
			return protectByDefault(path)
		}
	}
	return p
}

// evaluateDirectory returns the protection of an empty directory at path. Nothing in one can run.
func (r *rules) evaluateDirectory(path string) protection {
	p := r.classify(path)
	if p.level == ask {
		p.level = unprotected
	}
	return p
}

// evaluateSymlink returns the protection of a symbolic link at path, which also redirects every path below it.
func (r *rules) evaluateSymlink(path, target string) protection {
	strongest := r.evaluateLocation(path)
	if strongest.level == denied {
		return strongest
	}
	descendants := r.listControls(path)
	if strings.EqualFold(filepath.Base(path), ".github") {
		descendants = append(descendants, path+"/hooks")
	}
	// git init tests for symbolic links with one whose target is "testing".
	if strings.Contains(strings.ToLower(path), "/.git/") && target != "testing" {
		descendants = append(descendants, path+"/.git")
	}
	for _, rule := range r.Rules() {
		switch {
		case rule.Effect != policy.Protected:
		case !rule.Glob:
			descendants = append(descendants, rule.Path)
		case paths.Within(rule.Base, path):
			return protection{denied, policy.Access{Effect: policy.Protected, By: rule}}
		}
	}
	for _, descendant := range descendants {
		if !paths.Within(descendant, path) {
			continue
		}
		if p := r.evaluateLocation(descendant); p.level > strongest.level {
			strongest = p
		}
	}
	return strongest
}

// evaluateDeletion returns the protection of e against removal. Removing a file makes nothing run, but it can remove
// one of the project's own checks. So a nested repository or worktree can be deleted unasked, and the project's files cannot.
func (r *rules) evaluateDeletion(e *entry, removedRepositories map[string]bool) protection {
	if e.hasType(unix.S_IFDIR) {
		return r.evaluateDirectory(e.path)
	}
	p := r.evaluate(e.path)
	if p.level != ask {
		return p
	}
	if e.name == ".gitmodules" || strings.Contains(e.path, "/.git/worktrees/") || strings.Contains(e.path, "/.git/modules/") {
		return protection{}
	}
	for dir := filepath.Dir(e.path); dir != "/" && !r.containsRoot(dir); dir = filepath.Dir(dir) {
		if removedRepositories[dir] || hasEntry(dir, ".git") || hasHead(dir) && filepath.Base(dir) != ".git" {
			return protection{}
		}
	}
	return p
}

func (r *rules) containsRoot(dir string) bool {
	return slices.ContainsFunc(r.roots, func(root string) bool { return paths.Within(root, dir) })
}

// renameChangesProtection is false if no path below the directory oldPath can lose a denial, or gain a protection, at newPath.
func (r *rules) renameChangesProtection(oldPath, newPath string) bool {
	isBelow := func(path string) bool { return paths.Within(path, oldPath) || paths.Within(path, newPath) }
	for _, rule := range r.Rules() {
		isRestrictiveGlob := rule.Glob && rule.Effect != policy.Writable && rule.Effect != policy.Readable
		if isBelow(rule.Path) || isRestrictiveGlob && (isBelow(rule.Base) || paths.Within(oldPath, rule.Base) || paths.Within(newPath, rule.Base)) {
			return true
		}
	}
	lowerNewPath := strings.ToLower(newPath) + "/"
	if strings.Contains(lowerNewPath, "/.git/") || strings.HasSuffix(lowerNewPath, "/.github/") || strings.Contains(strings.ToLower(oldPath)+"/", "/.git/") {
		return true
	}
	protectsNames := func(dir string) bool { return r.classify(dir+"/.envrc").level != unprotected }
	return protectsNames(newPath) && !protectsNames(oldPath) || r.evaluateLocation(newPath).level != unprotected || slices.ContainsFunc(r.listControls(newPath), isBelow)
}
