//go:build unix

package plan

import (
	"path/filepath"
	"slices"

	"paddock/engine/paths"
	"paddock/engine/policy"
)

// assignBrokeredRegions marks the directories in which the broker decides on writes, and removes the mounts that it makes unnecessary.
//
// Those are the writable directories in which names or globs are protected, and every writable or private directory
// above one, because a Landlock right on a directory covers all the mounts below it.
func (p *Plan) assignBrokeredRegions(layout Layout) {
	var roots []string
	for _, rule := range p.Rules() {
		if rule.Effect != policy.Writable || rule.Glob || IsKernelPath(rule.Path) || p.Resolve(rule.Path).Info == nil {
			continue
		}
		if rule.Strength != policy.Firm || p.hasProtectingGlob(rule.Path) {
			roots = append(roots, rule.Path)
		}
	}
	for _, region := range layout.Sort() {
		var parent *Region
		if region.Path != "/" {
			parent = layout.FindRegion(filepath.Dir(region.Path))
		}
		isInBrokeredDir := parent != nil && parent.IsBrokered && parent.Effect == policy.Writable
		switch {
		case isInBrokeredDir && (region.Effect == policy.Readable || region.Effect == policy.Writable || region.Info == nil):
			delete(layout, region.Path)
		case isInBrokeredDir && region.IsConcealed():
			p.BrokersReads = true
		case region.IsDir() && (region.Effect == policy.Writable || region.Effect == policy.Private):
			region.IsBrokered = slices.ContainsFunc(roots, func(root string) bool { return paths.Within(root, region.Path) })
		}
	}
}

// hasProtectingGlob reports whether a glob that only the broker enforces may match a path in dir.
func (p *Plan) hasProtectingGlob(dir string) bool {
	return slices.ContainsFunc(p.Rules(), func(rule policy.PathRule) bool {
		isUnexpanded := rule.Glob && rule.Effect == policy.Protected && rule.Strength != policy.Firm
		return isUnexpanded && (paths.Within(dir, rule.Base) || paths.Within(rule.Base, dir))
	})
}
