package sandbox

import (
	"os"
	"path/filepath"

	"paddock/engine/policy"
)

// HiddenToolDir is a hidden directory without which a tool fails with an error that names no path.
type HiddenToolDir struct {
	Path string
	// Breaks names what fails, such as "git".
	Breaks   string
	Decision policy.Decision
}

// ListHiddenToolDirs returns the existing .git and node_modules that files hides, in dir and its ancestors, where the tools search for them.
func ListHiddenToolDirs(files *policy.Files, dir string) []HiddenToolDir {
	evaluate := NewEvaluator(files)
	var hidden []HiddenToolDir
	for _, tool := range []struct{ name, probe, breaks string }{
		{".git", "HEAD", "git"},
		{"node_modules", "package", "require and import in Node"},
	} {
		for parent := dir; parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
			path := filepath.Join(parent, tool.name)
			if _, err := os.Lstat(path); err != nil {
				continue
			}
			// The probe also detects a rule on the entries, such as .git/*.
			access := evaluate(filepath.Join(path, tool.probe))
			if access.Effect == policy.Hidden && access.By.Source.Scope != policy.Paddock {
				hidden = append(hidden, HiddenToolDir{Path: path, Breaks: tool.breaks, Decision: access.Read()})
			}
			break
		}
	}
	return hidden
}
