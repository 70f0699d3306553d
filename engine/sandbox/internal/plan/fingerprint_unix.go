//go:build unix

package plan

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"paddock/engine/policy"
)

// Fingerprint is equal for two plans if a sandbox that was started from the
// first still enforces the second. Mounts and Landlock rules refer to inodes,
// so it covers the identity of each file as well as its path.
type Fingerprint struct {
	Regions string
	// Entries covers the directories that contain a hidden file. They are made
	// readable entry by entry, so a new or replaced entry is not readable.
	Entries string
}

// ComputeFingerprint returns the Fingerprint of p.
func (p *Plan) ComputeFingerprint() Fingerprint {
	parts := []string{fmt.Sprint(p.Dir, p.TempDir, p.SocketPaths, p.AllSockets, p.LocalBinding, p.MachServices, p.VisibleLinks, p.UsesBroker, p.BrokersReads)}
	if !p.UsesBroker {
		parts = append(parts, fmt.Sprint(p.ProtectedLinks))
	}
	enumeratedDirs := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(p.Layout)) {
		region := p.Layout[path]
		if region.Effect == policy.Hidden && !region.IsDir() && region.Parent != nil && region.Parent.IsBrokered && region.Parent.Effect == policy.Writable {
			continue // the broker hides it, with or without its mount
		}
		identity := formatIdentity(region.Info)
		if region.IsConcealed() && !region.IsDir() && region.Parent != nil && region.Parent.Effect == policy.Readable {
			for dir := path; dir != "/"; dir = filepath.Dir(dir) {
				enumeratedDirs[filepath.Dir(dir)] = true
			}
			// Such a file stays hidden when the host creates or replaces it.
			if region.Effect == policy.Hidden {
				identity = ""
			}
		}
		parts = append(parts, path, fmt.Sprint(region.Effect, region.IsBrokered), identity, region.Rule.Content)
	}
	return Fingerprint{Regions: Digest(parts...), Entries: p.digestEntries(enumeratedDirs)}
}

func (p *Plan) digestEntries(enumeratedDirs map[string]bool) string {
	var parts []string
	for _, dir := range slices.Sorted(maps.Keys(enumeratedDirs)) {
		if p.Resolve(dir).Info == nil || p.Layout.FindRegion(dir).Effect != policy.Readable {
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			// Claude Code creates a lock and a temporary copy each time that it saves this file.
			if p.Layout[path] != nil || strings.HasPrefix(path, p.Dirs.ClaudeJSON) {
				continue
			}
			info, _ := entry.Info()
			parts = append(parts, path, formatIdentity(info))
		}
	}
	return Digest(parts...)
}

func formatIdentity(info fs.FileInfo) string {
	if info == nil {
		return ""
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Dev, stat.Ino, info.Mode().Type())
}

// PinInodes holds the file of each region open until Close. Otherwise a
// replacement could reuse its inode number and leave the Fingerprint unchanged.
func (p *Plan) PinInodes() {
	for path, region := range p.Layout {
		if region.IsDir() || region.Info != nil && region.Info.Mode().IsRegular() {
			if file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0); err == nil {
				p.pinnedFiles = append(p.pinnedFiles, file)
			}
		}
	}
}
