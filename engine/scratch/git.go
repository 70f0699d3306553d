package scratch

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"paddock/engine/hostexec"
	"paddock/engine/policy"
)

// gitData names what comes over from a git folder. The rest stays behind: some of it
// is noise, and some, such as a rebase's to-do list, holds commands.
func gitData(name string) bool {
	switch name {
	case "objects", "refs", "logs", "reftable", "lfs", "HEAD", "packed-refs", "index", "shallow":
		return true
	}
	return strings.HasPrefix(name, "sharedindex.")
}

// splitGit cuts a path into its git folder, "" if it has none, and the rest.
func splitGit(name string) (repository, inner string) {
	if !strings.Contains(strings.ToLower(name), ".git") {
		return "", ""
	}
	parts := strings.Split(name, "/")
	at := slices.IndexFunc(parts, func(part string) bool { return strings.EqualFold(part, ".git") }) + 1
	if at == 0 {
		return "", ""
	}
	if at+2 < len(parts) && parts[at] == "modules" { // a submodule's name may have any number of parts
		if data := slices.IndexFunc(parts[at+2:], gitData); data >= 0 {
			at += 2 + data
		}
	}
	return path.Join(parts[:at]...), path.Join(parts[at:]...)
}

// controlsBareRepository reports the settings of a git folder that is not called .git, and
// what would turn a folder into one. git knows it by a HEAD beside its objects.
func (c *comparison) controlsBareRepository(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		base, dir := strings.ToLower(path.Base(name)), path.Dir(name)
		controls := slices.Contains(policy.GitControls(), base)
		if !controls && base != "head" && base != "objects" {
			continue
		}
		isRepository := func(trees ...*tree) bool {
			has := func(entry string) bool {
				return slices.ContainsFunc(trees, func(t *tree) bool { return t.stat(path.Join(dir, entry)).Kind != absentNode })
			}
			return has("HEAD") && (has("objects") || has("commondir"))
		}
		if repository, _ := splitGit(name); repository == "" && isRepository(c.files, c.project) && (controls || !isRepository(c.project)) {
			return true
		}
	}
	return false
}

// addGitGuards notes the files that give meaning to a changed index or ref.
func (c *comparison) addGitGuards() {
	touched, repositories := map[string]bool{}, map[string]bool{}
	for _, e := range c.edits {
		if repository, inner := splitGit(e.path); inner != "" {
			touched[e.path], repositories[repository] = true, true
		}
	}
	for repository := range repositories {
		for _, name := range []string{repository + "/HEAD", repository + "/packed-refs"} {
			if !touched[name] {
				project := c.project.stat(name)
				c.edits = append(c.edits, &edit{path: name, now: project, project: project, guard: true})
			}
		}
	}
}

// gatherGit takes the edits inside git folders and makes one change of each folder's.
func (c *comparison) gatherGit(pending []*edit) (rest []*edit, changes []Change) {
	repositories := map[string][]*edit{}
	for _, e := range pending {
		repository, inner := splitGit(e.path)
		switch top := c.find(repository); {
		case repository == "":
			rest = append(rest, e)
		case top != nil && top.refusal == Protected && inner != "": // the folder itself is listed
		case e.refusal == Protected:
			if e.now.Kind != folderNode || inner == "" {
				rest = append(rest, e)
			}
		case carried(inner, e):
			repositories[repository] = append(repositories[repository], e)
		}
	}
	for repository, edits := range repositories {
		if change, changed := c.gitChange(repository, edits); changed {
			changes = append(changes, change)
		}
	}
	return rest, changes
}

func isObject(inner string) bool { return within(inner, "objects") || within(inner, "lfs/objects") }

func carried(inner string, e *edit) bool {
	top, _, _ := strings.Cut(inner, "/")
	switch {
	case !gitData(top) || strings.HasSuffix(inner, ".lock") || e.now.Kind == linkNode || e.now.Kind == specialNode:
		return false
	case isObject(inner):
		// Objects are only added, as the project's newer commits may need any that it has.
		// objects/info could point git at other folders.
		return e.project.Kind == absentNode && e.now.Kind == fileNode && !within(inner, "objects/info") && !strings.Contains(inner, "multi-pack-index")
	case within(inner, "refs/remotes") || within(inner, "logs/refs/remotes"):
		return e.refusal == "" // the next fetch mends them
	}
	return top != "lfs" && (e.now.Kind != absentNode || inner != "HEAD" && inner != "refs")
}

func (c *comparison) gitChange(repository string, edits []*edit) (change Change, changed bool) {
	change = Change{Path: repository, Kind: Commits, Type: string(folderNode), settles: []string{repository + "/HEAD", repository + "/packed-refs"}}
	var objects, state []*edit
	var index *edit
	for _, e := range edits {
		change.Bytes += e.now.Size
		switch inner := e.path[len(repository)+1:]; {
		case e.refusal == Unreadable:
			change.Refused = Unreadable
		case isObject(inner):
			objects = append(objects, e)
		case inner == "index":
			index = e
		default:
			state = append(state, e)
		}
	}
	moved := slices.ContainsFunc(state, func(e *edit) bool { return e.now.hasContent() || e.project.hasContent() })
	if !moved {
		// Only staging, which is not worth a conflict: the files themselves come over.
		change.edits, change.Details = slices.Concat(objects, []*edit{index}), []string{"staged changes"}
		return change, index != nil && index.refusal == "" && !c.onlyRefreshed(repository, index)
	}
	refs := c.movedRefs(repository, state)
	diverged := slices.ContainsFunc(state, func(e *edit) bool { return e.refusal != "" }) ||
		slices.ContainsFunc(refs, func(ref movedRef) bool { return ref.shadowed }) ||
		slices.ContainsFunc(change.settles, func(name string) bool { e := c.find(name); return e.guard && e.conflicts() }) ||
		index != nil && index.refusal != "" && !c.nothingStaged(repository)
	if index != nil {
		state = append(state, index)
	}
	change.Details = c.describeRefs(repository, refs)
	if !diverged {
		change.edits = slices.Concat(objects, state)
		return change, true
	}
	// Both sides moved on. The commits come over under names of their own, for git to merge.
	change.edits, change.settles = objects, nil
	for _, e := range state {
		change.settles = append(change.settles, e.path)
	}
	for _, ref := range refs {
		if ref.to == "" || within(ref.name, "refs/remotes") {
			continue
		}
		aside := path.Join("scratch", c.Name, strings.TrimPrefix(strings.TrimPrefix(ref.name, "refs/"), "heads/"))
		name := path.Join(repository, "refs", aside)
		change.edits = append(change.edits, &edit{path: name, now: &node{Kind: fileNode, Mode: 0o644}, project: c.project.stat(name), text: []byte(ref.to + "\n")})
		change.Details = append(change.Details, "the project's repository changed too, so this comes over as "+aside+", for git merge")
	}
	if len(change.edits) == len(objects) {
		change.Refused = Conflict
	}
	return change, true
}

// movedRef is a branch, a tag or a detached HEAD. from and to are "" where it does not exist.
type movedRef struct {
	name, from, to string
	// shadowed is set if the workspace packed the ref and the project has since written it loose.
	shadowed bool
}

func (c *comparison) movedRefs(repository string, state []*edit) []movedRef {
	packed := c.find(repository + "/packed-refs")
	before := readPackedRefs(packed.project)
	after, names := before, map[string]bool{}
	if slices.Contains(state, packed) {
		after = readPackedRefs(packed.now)
		for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
			names[name] = true
		}
	}
	for _, e := range state {
		if inner := e.path[len(repository)+1:]; inner == "HEAD" || within(inner, "refs") {
			names[inner] = true
		}
	}
	var moved []movedRef
	for _, name := range slices.Sorted(maps.Keys(names)) {
		loose := c.project.stat(path.Join(repository, name))
		ref := movedRef{name: name, from: readRef(loose, before[name])}
		if e := c.find(path.Join(repository, name)); e != nil {
			loose = e.now
		} else if loose.Kind == fileNode && after[name] != before[name] {
			loose, ref.shadowed = &node{}, true
		}
		if ref.to = readRef(loose, after[name]); ref.to != ref.from {
			moved = append(moved, ref)
		}
	}
	return moved
}

func isHash(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

func readRef(loose *node, packed string) string {
	if loose.Kind != fileNode {
		return packed
	}
	if data, _ := loose.read(100); isHash(string(bytes.TrimSpace(data))) {
		return string(bytes.TrimSpace(data))
	}
	return ""
}

func readPackedRefs(file *node) map[string]string {
	refs := map[string]string{}
	data, _ := file.read(64 << 20)
	for line := range strings.Lines(string(data)) {
		// The name becomes a path, so it must not lead anywhere else.
		if hash, name, _ := strings.Cut(strings.TrimSpace(line), " "); isHash(hash) && strings.HasPrefix(name, "refs/") && path.Clean(name) == name {
			refs[name] = hash
		}
	}
	return refs
}

// How much of a repository's news is spelt out.
const (
	shownRefs    = 20
	shownCommits = 20
)

func (c *comparison) describeRefs(repository string, refs []movedRef) []string {
	var lines []string
	if head := c.find(repository + "/HEAD"); head.pending() {
		if text, _ := head.now.read(maxPath); bytes.HasPrefix(text, []byte("ref: ")) {
			lines = append(lines, "switched to "+strings.TrimPrefix(strings.TrimSpace(string(text[5:])), "refs/heads/"))
		}
	}
	objects := "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strconv.Quote(filepath.Join(c.file(filesDir), repository, "objects"))
	for _, ref := range refs[:min(len(refs), shownRefs)] {
		name := strings.TrimPrefix(ref.name, "refs/heads/")
		switch {
		case ref.to == "" && name == "HEAD":
			continue
		case ref.to == "":
			lines = append(lines, fmt.Sprintf("%s: deleted, was %.7s", name, ref.from))
			continue
		case ref.from == "":
			lines = append(lines, fmt.Sprintf("%s: new, at %.7s", name, ref.to))
		default:
			lines = append(lines, fmt.Sprintf("%s: %.7s → %.7s", name, ref.from, ref.to))
		}
		log, _ := c.git(repository, objects, "rev-list", "--oneline", "--max-count="+strconv.Itoa(shownCommits), ref.to, "--not", "--all")
		for line := range strings.Lines(string(log)) {
			lines = append(lines, fmt.Sprintf("  %.200s", strings.TrimSpace(line)))
		}
	}
	if len(refs) > shownRefs {
		lines = append(lines, fmt.Sprintf("and %d more refs", len(refs)-shownRefs))
	}
	return lines
}

// onlyRefreshed reports an index that lists what the project's does. `git status` leaves one.
func (c *comparison) onlyRefreshed(repository string, index *edit) bool {
	if index.now.Kind != fileNode || index.project.Kind != fileNode {
		return false
	}
	theirs, err := c.git(repository, "GIT_INDEX_FILE="+filepath.Join(c.file(filesDir), index.path), "ls-files", "--stage", "-z")
	if err != nil {
		return false
	}
	ours, err := c.git(repository, "", "ls-files", "--stage", "-z")
	return err == nil && bytes.Equal(theirs, ours)
}

// dropRefreshedIndexes keeps a mere `git status` from pinning an old index over the project's next commits.
func (c *comparison) dropRefreshedIndexes() {
	busy := map[string]bool{}
	for _, e := range c.edits {
		if repository, inner := splitGit(e.path); !e.guard && inner != "" && inner != "index" {
			busy[repository] = true
		}
	}
	dropped := map[string]bool{}
	for _, e := range c.edits {
		if repository, inner := splitGit(e.path); inner == "index" && !busy[repository] && c.onlyRefreshed(repository, e) {
			dropped[repository] = c.uncover(e)
		}
	}
	c.edits = slices.DeleteFunc(c.edits, func(e *edit) bool {
		repository, inner := splitGit(e.path)
		return dropped[repository] && inner != ""
	})
}

// nothingStaged reports that replacing the project's index would lose nothing.
func (c *comparison) nothingStaged(repository string) bool {
	_, err := c.git(repository, "", "diff-index", "--cached", "--quiet", "--no-ext-diff", "HEAD", "--")
	return err == nil
}

// git runs a reading command under the project's own git settings, never the workspace's.
func (c *comparison) git(repository, variable string, args ...string) ([]byte, error) {
	if c.project.stat(repository).Kind != folderNode {
		return nil, errNoFolder
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second) // an object may be a pipe
	defer cancel()
	cmd := hostexec.Command(ctx, "git", append([]string{"--git-dir", filepath.Join(c.Project, repository), "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = c.dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") }), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", hostexec.FilterPath())
	if variable != "" {
		cmd.Env = append(cmd.Env, variable)
	}
	return cmd.Output()
}
