package toolenv

import (
	"slices"
	"strings"
)

// environment is a list of variables in which a later one replaces an earlier one.
type environment []string

func (e environment) get(name string) string {
	for _, variable := range slices.Backward(e) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

func (e *environment) set(value string, names ...string) {
	for _, name := range names {
		*e = append(*e, name+"="+value)
	}
}

func (e *environment) extend(name, suffix string) {
	e.set(strings.TrimSpace(e.get(name)+" "+suffix), name)
}

func (e environment) deduplicate() []string {
	seen := make(map[string]bool, len(e))
	kept := make([]string, 0, len(e))
	for _, variable := range slices.Backward(e) {
		if name, _, _ := strings.Cut(variable, "="); !seen[name] {
			seen[name] = true
			kept = append(kept, variable)
		}
	}
	slices.Reverse(kept)
	return kept
}
