//go:build unix

package plan

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"paddock/engine/policy"
)

// MaxRegions limits the number of existing paths at which access changes. Each is a mount or a Seatbelt filter.
const MaxRegions = 2000

// Region is a path at which the sandbox's access changes.
type Region struct {
	Path   string
	Effect policy.Effect // never Protected, which becomes Readable
	Info   fs.FileInfo   // nil if the path does not exist
	Rule   policy.PathRule
	Parent *Region // set by Layout.Sort; nil for the root
	// IsBrokered is set if the broker makes the writes in this directory, and Landlock allows none.
	IsBrokered bool
}

// IsDir reports whether the region's path is an existing directory.
func (r *Region) IsDir() bool { return r.Info != nil && r.Info.IsDir() }

// IsConcealed reports whether the host's content of the region is hidden or blanked.
func (r *Region) IsConcealed() bool { return r.Effect == policy.Hidden || r.Effect == policy.Blank }

// Layout maps paths to regions.
type Layout map[string]*Region

// FindRegion returns the innermost region that contains path.
func (l Layout) FindRegion(path string) *Region {
	for l[path] == nil && path != "/" {
		path = filepath.Dir(path)
	}
	return l[path]
}

// Sort sets each region's Parent, deletes the regions that have their parent's
// effect, and returns the rest with parents before children.
func (l Layout) Sort() []*Region {
	var regions []*Region
	for _, path := range slices.Sorted(maps.Keys(l)) {
		region := l[path]
		if path != "/" {
			region.Parent = l.FindRegion(filepath.Dir(path))
			if region.Parent.Effect == region.Effect {
				delete(l, path)
				continue
			}
		}
		regions = append(regions, region)
	}
	return regions
}

// ListPinnedDirs returns the writable ancestors of regions. They must not be
// renamed, because that would make a protected name writable.
func ListPinnedDirs(regions []*Region) []string {
	dirs := map[string]bool{}
	for _, region := range regions {
		if region.Parent != nil && region.Parent.Effect == policy.Writable {
			for dir := filepath.Dir(region.Path); dir != region.Parent.Path; dir = filepath.Dir(dir) {
				dirs[dir] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

func (p *Plan) buildLayout() (Layout, error) {
	layout := make(Layout, len(p.Rules()))
	addRegion := func(path string) {
		access := p.At(path)
		if access.Effect == policy.Protected {
			access.Effect = policy.Readable
		}
		layout[path] = &Region{Path: path, Effect: access.Effect, Info: p.Resolve(path).Info, Rule: access.By}
	}
	addRegion("/")
	for _, rule := range p.Rules() {
		if !rule.Glob && layout[rule.Path] == nil {
			addRegion(rule.Path)
		}
	}
	if p.UsesBroker {
		p.assignBrokeredRegions(layout)
	}
	existing := slices.DeleteFunc(layout.Sort(), func(r *Region) bool { return r.Info == nil })
	if len(existing) <= MaxRegions {
		return layout, nil
	}
	regionCounts := map[policy.Rule]int{}
	var largest policy.Rule
	for _, region := range existing {
		regionCounts[region.Rule.Rule]++
		if regionCounts[region.Rule.Rule] > regionCounts[largest] {
			largest = region.Rule.Rule
		}
	}
	return nil, fmt.Errorf("the rules name %d separate paths, over the limit of %d; %d of them come from %q\n  name whole directories instead, or start in a smaller directory",
		len(existing), MaxRegions, regionCounts[largest], largest.Text)
}
