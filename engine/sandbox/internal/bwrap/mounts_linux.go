package bwrap

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"paddock/engine/sandbox/internal/launcher"
	"paddock/engine/sandbox/internal/plan"

	"golang.org/x/sys/unix"

	"paddock/engine/paths"
	"paddock/engine/policy"
)

// addMounts turns the layout into bubblewrap's arguments and Landlock's rules.
func (b *builder) addMounts() error {
	p := b.plan
	spec := &b.config.Spec
	tree := maps.Clone(p.Layout)
	links := maps.Clone(p.VisibleLinks)
	b.concealFiles(tree, links)
	b.overlayProject(tree)
	var readOnlyDirs []string // read-only once what they hold is in place
	spec.Writable = []string{"/dev", "/proc"}
	regions := tree.Sort()
	for _, r := range regions {
		if err := checkTempMountPoint(p, r); err != nil {
			return err
		}
		switch {
		case r.Info == nil || paths.Within(r.Path, "/proc"):
			continue
		case paths.Within(r.Path, "/dev"):
			b.addArgs(buildDeviceArgs(r)...)
		case r.Effect == layered:
			b.addArgs(b.overlays.buildArgs(overlay{r.Path, p.Layer.Files, p.Layer.Work})...)
		case r.Effect == policy.Writable:
			b.addArgs("--bind", r.Path, r.Path)
		case r.Effect == policy.Readable:
			b.addArgs("--ro-bind", r.Path, r.Path)
		case r.Effect == policy.Private && r.Path == "/tmp" && p.TempDir != "":
			b.addArgs("--bind", p.TempDir, r.Path)
		case r.Effect == policy.Private:
			b.addArgs("--perms", "1777", "--tmpfs", r.Path)
		case r.IsDir() && r.Parent != nil && r.Parent.Effect != policy.Readable && !slices.ContainsFunc(regions, func(inner *plan.Region) bool { return inner.Parent == r }):
			b.addArgs("--perms", "0000", "--tmpfs", r.Path) // were it merely empty, git would commit its files as deleted
		case r.IsDir():
			b.addArgs("--perms", "0500", "--tmpfs", r.Path)
		case r.Effect == policy.Blank:
			fd, err := b.addMemoryFile(r.Rule.Content)
			if err != nil {
				return err
			}
			b.addArgs("--ro-bind-data", strconv.Itoa(fd), r.Path)
		default:
			b.addArgs("--ro-bind", os.DevNull, r.Path) // which cannot be opened, since the mount allows no devices
		}
		switch {
		case r.Parent == nil:
			if r.Effect == policy.Readable {
				b.addArgs(buildPinArgs(regions, "")...)
			} else {
				b.addArgs(append([]string{"--ro-bind", "/", "/dev"}, buildPinArgs(regions, "/dev")...)...)
			}
			b.addArgs("--dev", "/dev", "--proc", "/proc")
		case r.Path == p.CacheDir && b.hasLandlock: // no file parent it can be filled, so bubblewrap is spared a remount
		case r.Parent.IsConcealed() && !slices.Contains(readOnlyDirs, r.Parent.Path):
			readOnlyDirs = append(readOnlyDirs, r.Parent.Path)
		}
		switch {
		case r.IsBrokered:
			spec.Brokered = append(spec.Brokered, r.Path)
		case r.Effect == policy.Writable || r.Effect == policy.Private || r.Effect == layered:
			spec.Writable = append(spec.Writable, r.Path)
		}
	}
	for _, link := range slices.Sorted(maps.Keys(links)) {
		if parent := tree.FindRegion(link); parent.IsConcealed() || parent.Effect == policy.Private {
			if parent.Path == "/tmp" && p.TempDir != "" {
				// bubblewrap fails if an earlier sandbox of the session has left the link.
				if target, _ := os.Readlink(p.TempDir + link[len("/tmp"):]); target == links[link] {
					continue
				}
			}
			b.addArgs("--symlink", links[link], link)
		}
	}
	for _, path := range readOnlyDirs {
		b.addArgs("--remount-ro", path)
	}
	return nil
}

// checkTempMountPoint refuses a mount point in a session's /tmp that an earlier command has turned into a link.
func checkTempMountPoint(p *plan.Plan, r *plan.Region) error {
	if p.TempDir == "" || r.Info == nil || r.Parent == nil || r.Parent.Path != "/tmp" {
		return nil
	}
	mountPoint := p.TempDir + r.Path[len("/tmp"):]
	if paths.Real(mountPoint) != mountPoint {
		return fmt.Errorf("cannot mount %s: a command has put a symbolic link on that path\n  restart the session to get a new /tmp", r.Path)
	}
	return nil
}

// addMemoryFile returns the descriptor from which bubblewrap can read content.
func (b *builder) addMemoryFile(content string) (int, error) {
	fd, err := unix.MemfdCreate("paddock", unix.MFD_CLOEXEC)
	if err != nil {
		return 0, err
	}
	file := os.NewFile(uintptr(fd), "content")
	b.config.ExtraFiles = append(b.config.ExtraFiles, file)
	_, err = file.WriteAt([]byte(content), 0)
	return launcher.FirstExtraFD + len(b.config.ExtraFiles) - 1, err
}

// buildPinArgs keeps directories from being renamed. The kernel will not rename what is a
// mount point anywhere in the namespace, so these go on a view of the disk that
// later mounts cover. Left in sight, they would make each rename across them fail.
func buildPinArgs(regions []*plan.Region, view string) (args []string) {
	present := slices.DeleteFunc(slices.Clone(regions), func(r *plan.Region) bool { return r.Info == nil || plan.IsKernelPath(r.Path) })
	for _, dir := range slices.Backward(plan.ListPinnedDirs(present)) {
		args = append(args, "--tmpfs", view+dir)
	}
	return args
}

// concealFiles hides the single files in read-only directories for good. A mount
// over one would come off when the host replaced it, as shells and agents do.
func (b *builder) concealFiles(tree plan.Layout, links map[string]string) {
	p := b.plan
	spec := &b.config.Spec
	enumerated, mirrored := map[string]bool{}, map[string]bool{}
	for path, r := range p.Layout {
		if !r.IsConcealed() || r.IsDir() || r.Parent == nil || r.Parent.Effect != policy.Readable || plan.IsKernelPath(path) {
			continue
		}
		// Landlock's right to read a writable directory covers all below it.
		canEnumerate := b.hasLandlock
		for above := r.Parent; above != nil; above = above.Parent {
			canEnumerate = canEnumerate && above.Effect != policy.Writable && above.Effect != policy.Private
		}
		switch {
		case canEnumerate:
			for dir := path; dir != "/" && !enumerated[filepath.Dir(dir)]; dir = filepath.Dir(dir) {
				enumerated[filepath.Dir(dir)] = true
			}
			if r.Info == nil || r.Effect == policy.Hidden && r.Info.Mode().IsRegular() {
				spec.DeniedFiles = append(spec.DeniedFiles, path)
				delete(tree, path)
			}
		case r.Info != nil && r.Rule.Strength != policy.Fallback: // mirroring every other project costs a mount for each entry
			mirrored[filepath.Dir(path)] = true
		}
	}
	spec.EnumeratedDirs = slices.Collect(maps.Keys(enumerated))

	// Without Landlock, the directory is rebuilt from its other entries.
	for dir := range mirrored {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if text, err := os.Readlink(path); err == nil {
				links[path] = text
			} else if info, err := entry.Info(); err == nil && tree[path] == nil {
				tree[path] = &plan.Region{Path: path, Effect: policy.Readable, Info: info}
			}
		}
	}
	for dir := range mirrored {
		tree[dir] = &plan.Region{Path: dir, Effect: policy.Hidden, Info: p.Resolve(dir).Info}
	}
	for path, r := range tree {
		copied := *r // Sort sets Parent, and the plan keeps the true one
		tree[path] = &copied
	}
}
