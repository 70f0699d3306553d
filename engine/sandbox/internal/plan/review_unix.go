//go:build unix

package plan

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
)

// Snapshot identifies each protected file that no mount covers. Without the broker, a sandbox can write those.
type Snapshot map[string]string

// isInLayer reports whether a write to path goes to the Layer, which has its own review.
func (p *Plan) isInLayer(path string) bool {
	return p.Layer != nil && (paths.Within(path, p.Layer.Project) || paths.Within(path, p.Layer.Files))
}

// isExposed reports whether no mount keeps the sandbox from writing path. A mount comes off when the host replaces its file.
func (p *Plan) isExposed(path string) bool {
	region := p.Layout.FindRegion(path)
	for region.Parent != nil {
		if info, err := os.Lstat(region.Path); err == nil && region.Info != nil && os.SameFile(info, region.Info) {
			break
		}
		region = region.Parent
	}
	return region.Effect == policy.Writable && !p.isInLayer(path)
}

// TakeSnapshot searches the writable directories again. It is not safe for concurrent use.
func (p *Plan) TakeSnapshot() Snapshot {
	candidates := slices.Collect(maps.Keys(p.ProtectedLinks))
	for _, rule := range p.Rules() {
		if rule.Effect == policy.Protected && !rule.Glob {
			candidates = append(candidates, rule.Path)
		}
	}
	for _, find := range p.finders {
		found, _ := find() // a search that is over its limit still returns what it found
		candidates = append(candidates, found...)
	}
	snapshot := Snapshot{}
	for _, candidate := range candidates {
		_ = filepath.WalkDir(candidate, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case entry == nil:
			case entry.IsDir() && err == nil:
				if !p.isExposed(path) || filepath.Base(filepath.Dir(path))+"/"+entry.Name() == policy.AgentWorktrees {
					return fs.SkipDir
				}
			case p.isExposed(path) && !p.isOpened(path) && !isInertFile(path):
				info, _ := entry.Info()
				target, _ := os.Readlink(path)
				snapshot[path] = formatIdentity(info) + target
			}
			return nil
		})
	}
	return snapshot
}

// isOpened reports whether allowWrite names path or the protected directory that contains it.
func (p *Plan) isOpened(path string) bool {
	access := p.At(path)
	return access.Effect == policy.Writable && access.By.Strength > policy.Default && (access.By.Path == path || policy.RunsLater(filepath.Base(access.By.Path)))
}

func isInertFile(path string) bool {
	content, err := safefile.ReadSmall(path)
	return err == nil && (policy.IsInertName(path) || IsInertGitFile(path, "", content))
}

// ListChanges returns the sorted paths that are new or replaced since the earlier snapshot.
func (s Snapshot) ListChanges(earlier Snapshot) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(path string) bool { return earlier[path] == s[path] })
}

// ListMountHiddenRegions returns the regions in writable directories that only a mount hides.
// The host uncovers one by replacing its file.
func (p *Plan) ListMountHiddenRegions() (regions []*Region) {
	for path, region := range p.Layout {
		isInWritableDir := region.Parent != nil && region.Parent.Effect == policy.Writable && !region.Parent.IsBrokered
		if isInWritableDir && region.IsConcealed() && region.Info != nil && !p.PathBased && !p.isInLayer(path) {
			regions = append(regions, region)
		}
	}
	return regions
}
