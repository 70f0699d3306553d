package settings

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"paddock/engine/config"
	"paddock/engine/paths"
	"paddock/engine/policy"
)

const (
	// settleTime covers a second write that leaves the size and a coarse timestamp as they were.
	settleTime = 2 * time.Second
	maxCached  = 512
)

// Store reads settings as they are on disk now. A file that has not changed
// costs one stat, so it can be asked for every connection.
type Store struct {
	dirs  paths.Dirs
	mu    sync.Mutex
	files map[string]*snapshot
	views map[string]*View
}

// snapshot is a file's content at one time. Equal pointers mean equal content.
type snapshot struct {
	info    fs.FileInfo // nil when absent
	settled bool
	data    []byte
	doc     *Document
}

// NewStore returns a Store for one user.
func NewStore(dirs paths.Dirs) *Store {
	return &Store{dirs: dirs, files: map[string]*snapshot{}, views: map[string]*View{}}
}

// Dirs returns the locations that the Store reads.
func (s *Store) Dirs() paths.Dirs { return s.dirs }

// View merges the settings that govern work in cwd. An empty cwd gives the
// user's and the organisation's alone. Any file that cannot be read is an error.
func (s *Store) View(cwd string) (*View, error) { return s.view(cwd, nil) }

// Unplaced is the view for a connection from an unknown project: the user's
// and the organisation's settings, and whatever the live projects forbid.
func (s *Store) Unplaced(liveProjects []string) (*View, error) { return s.view("", liveProjects) }

func (s *Store) view(cwd string, others []string) (*View, error) {
	files, err := s.Files(cwd)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		for _, file := range s.projectFiles(other) {
			file.foreign = true
			files = append(files, file)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.files) > maxCached || len(s.views) > maxCached {
		clear(s.files)
		clear(s.views)
	}
	own, err := s.snapshot(config.Path(s.dirs))
	if err != nil {
		return nil, err
	}
	for i := range files {
		if files[i].Document, err = s.document(files[i].Path); err != nil {
			return nil, err
		}
	}
	key := cwd + "\x00" + strings.Join(others, "\x00")
	if v := s.views[key]; v != nil && v.configAt == own && slices.Equal(v.Files, files) {
		return v, nil
	}
	v := &View{Dirs: s.dirs, Cwd: cwd, Files: files, configAt: own, network: &networkOnce{}}
	if v.Config, err = config.Parse(config.Path(s.dirs), own.data); err != nil {
		return nil, err
	}
	s.views[key] = v
	return v, nil
}

// Files lists the settings files for cwd, strongest first, unread and whether or not they exist.
func (s *Store) Files(cwd string) ([]File, error) {
	var files []File
	dropIns := filepath.Join(s.dirs.Managed, "managed-settings.d")
	entries, err := os.ReadDir(dropIns)
	if err != nil && !isAbsent(err) {
		return nil, fmt.Errorf("cannot read your organisation's settings: %w", err)
	}
	for _, entry := range slices.Backward(entries) {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && name[0] != '.' {
			files = append(files, File{Path: filepath.Join(dropIns, name), Scope: policy.Managed, Root: s.dirs.Managed})
		}
	}
	files = append(files, File{Path: filepath.Join(s.dirs.Managed, "managed-settings.json"), Scope: policy.Managed, Root: s.dirs.Managed})
	files = append(files, s.projectFiles(cwd)...)
	return append(files, File{Path: s.dirs.UserSettings(), Scope: policy.User, Root: s.dirs.Claude}), nil
}

// projectFiles includes the repository's root, so that starting in a subfolder sheds no rule.
func (s *Store) projectFiles(cwd string) []File {
	if cwd == "" {
		return nil
	}
	var files []File
	for _, root := range slices.Compact([]string{cwd, s.dirs.Project(cwd)}) {
		dir := filepath.Join(root, ".claude")
		files = append(files, File{Path: filepath.Join(dir, "settings.local.json"), Scope: policy.Local, Root: root})
		if dir != s.dirs.Claude {
			files = append(files, File{Path: filepath.Join(dir, "settings.json"), Scope: policy.Project, Root: root})
		}
	}
	return files
}

func (s *Store) document(path string) (*Document, error) {
	snap, err := s.snapshot(path)
	if err != nil {
		return nil, err
	}
	if snap.doc == nil {
		doc, err := Parse(path, snap.data)
		if err != nil {
			return nil, err
		}
		snap.doc = doc
	}
	return snap.doc, nil
}

func (s *Store) snapshot(path string) (*snapshot, error) {
	old := s.files[path]
	if old != nil && old.settled {
		info, err := os.Stat(path)
		if old.info == nil && isAbsent(err) || old.info != nil && err == nil && sameStamp(old.info, info) {
			return old, nil
		}
	}
	data, info, err := readFile(path)
	if err != nil {
		return nil, err
	}
	snap := old
	if old == nil || !bytes.Equal(old.data, data) || (old.data == nil) != (data == nil) { // nil is absent, which differs from empty
		snap = &snapshot{data: data}
		s.files[path] = snap
	}
	snap.info, snap.settled = info, info == nil || time.Since(info.ModTime()).Abs() > settleTime
	return snap, nil
}

func sameStamp(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
