//go:build unix

package plan

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"paddock/engine/safefile"
)

// indexVersion changes with the format, and with what a search reports.
const indexVersion = "3"

// minIndexed is the size below which listing a tree again is as quick as reading about it.
const minIndexed = 200

// index runs searches from where the last launch left them.
type index struct {
	dir string
}

// find takes, in about, all that the search looks for.
func (x *index) find(s *search, about ...string) ([]string, error) {
	path := filepath.Join(x.dir, Digest(append(about, indexVersion, s.root)...))
	data, _ := os.ReadFile(path)
	saved := openIndex(data)
	remembered := saved.texts()
	s.top = saved.tree()
	found, err := s.run()
	if err == nil && (s.learned.Load() || !slices.Equal(found, remembered)) {
		x.save(path, found, s.top)
	}
	return found, err
}

func (x *index) save(path string, found []string, top *folder) {
	data := encodeIndex(found, top)
	if len(data) < minIndexed {
		_ = os.Remove(path)
	} else if os.MkdirAll(x.dir, 0o700) == nil {
		removeUnused(x.dir)
		_ = os.WriteFile(path, data, 0o600)
	}
}

// keepUnused is how long an index or a project's cache is kept.
const keepUnused = 30 * 24 * time.Hour

func removeUnused(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepUnused {
			_ = safefile.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
