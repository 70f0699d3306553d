package attach

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"paddock/engine/paths"
)

// maxMemories bounds the memory directories that commands can read, because each costs every command a mount.
const maxMemories = 6

// listMemoryDirs returns the project memory that the built-in sandbox may read: all of it, or that of the projects used last.
func listMemoryDirs(dirs paths.Dirs) []string {
	projects := filepath.Join(dirs.Claude, "projects")
	names := []string{"*/memory"}
	if found, _ := fs.Glob(os.DirFS(projects), names[0]); len(found) > maxMemories {
		used := map[string]time.Time{}
		for _, name := range found {
			// Each new session adds a file to its project's directory.
			if info, err := os.Stat(filepath.Join(projects, filepath.Dir(name))); err == nil {
				used[name] = info.ModTime()
			}
		}
		slices.SortStableFunc(found, func(a, b string) int { return used[b].Compare(used[a]) })
		names = found[:maxMemories]
	}
	var all []string
	for _, name := range names {
		all = append(all, filepath.Join(projects, name))
	}
	return all
}
