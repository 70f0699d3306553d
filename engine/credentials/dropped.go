package credentials

import (
	"slices"
	"strings"
)

// ListDropped returns the names of the variables in before that after lacks.
func ListDropped(before, after []string) []string {
	isKept := map[string]bool{}
	for _, variable := range after {
		name, _, _ := strings.Cut(variable, "=")
		isKept[name] = true
	}
	var dropped []string
	for _, variable := range before {
		if name, _, _ := strings.Cut(variable, "="); !isKept[name] {
			dropped = append(dropped, name)
		}
	}
	return dropped
}

// ListDroppedSecrets is ListDropped without the variables that lead to the desktop or to Claude Code, which no program's own settings use.
func ListDroppedSecrets(before, after []string) []string {
	return slices.DeleteFunc(ListDropped(before, after), func(name string) bool {
		return isDesktopVariable(name) || name == "SSH_AUTH_SOCK" || strings.HasPrefix(name, "CLAUDE_CODE_")
	})
}
