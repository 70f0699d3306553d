package sandbox

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
)

// maxOtherProjects bounds the directories that are listed at each launch, for each of the two sources.
const maxOtherProjects = 200

// listEnvFileRules hides the .env files at the top of other projects: the
// siblings of the project that contains dir, and those in Claude Code's state file.
func listEnvFileRules(dirs paths.Dirs, dir string) []policy.PathRule {
	project := dirs.Project(dir)
	others := slices.Concat(listSiblingDirs(project), listClaudeProjects(dirs))
	slices.Sort(others)
	var rules []policy.PathRule
	for _, other := range slices.Compact(others) {
		if !filepath.IsAbs(other) || paths.Within(other, project) && project != dirs.Home {
			continue
		}
		for _, entry := range readEntries(other) {
			if entry.Type().IsRegular() && isEnvFile(entry.Name()) {
				rules = append(rules, newFallbackRule(policy.Hidden, "other projects' .env files", filepath.Join(other, entry.Name())))
			}
		}
	}
	return rules
}

func listSiblingDirs(project string) []string {
	parent := filepath.Dir(project)
	var siblings []string
	for _, entry := range readEntries(parent) {
		if entry.IsDir() && entry.Name()[0] != '.' && len(siblings) < maxOtherProjects {
			siblings = append(siblings, filepath.Join(parent, entry.Name()))
		}
	}
	return siblings
}

func listClaudeProjects(dirs paths.Dirs) []string {
	text, err := safefile.ReadSmall(dirs.ClaudeJSON)
	var state struct {
		Projects map[string]struct{} `json:"projects"`
	}
	if err != nil || json.Unmarshal([]byte(text), &state) != nil {
		return nil
	}
	projects := slices.Sorted(maps.Keys(state.Projects))
	return projects[:min(len(projects), maxOtherProjects)]
}

func isEnvFile(name string) bool {
	switch filepath.Ext(name) {
	case ".example", ".sample", ".template", ".dist":
		return false
	}
	return name == ".env" || name == ".envrc" || name == ".dev.vars" || strings.HasPrefix(name, ".env.")
}
