package attach

import (
	"slices"

	"paddock/engine/sessions"
	"paddock/engine/settings"
)

// addition is an item that the toggle keeps in a list while it is on.
type addition struct {
	key  string
	item any
}

// listAdditions takes the running sessions that use the built-in sandbox.
func (j *journal) listAdditions(program string, builtinSessions []sessions.Session) []addition {
	hook := []hookCommand{{Type: "command", Command: getHookPath(j.dirs), Args: []string{}}}
	additions := []addition{
		{"hooks.SessionStart", hookGroup{Hooks: hook}},
		{"hooks.PreToolUse", hookGroup{checkedTools, hook}},
		{"hooks.PostToolUse", hookGroup{searchTools, hook}},
	}
	// The prefix cannot reach the service from inside the built-in sandbox, so only a hook can explain a refused host.
	if j.FallbackReason != "" || len(builtinSessions) > 0 {
		additions = append(additions, addition{"hooks.PostToolUse", hookGroup{"Bash", hook}}, addition{"hooks.PostToolUseFailure", hookGroup{"Bash", hook}})
	}
	return slices.Concat(additions, j.listBuiltinRules(program, builtinSessions))
}

// Matchers for the tools that the hook handles.
const (
	searchTools  = "Grep|Glob"
	checkedTools = "Bash|Monitor|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit|WebFetch|" + searchTools
)

type hookGroup struct {
	Matcher string        `json:"matcher,omitempty"`
	Hooks   []hookCommand `json:"hooks"`
}

// hookCommand has Args so that Claude Code executes it with no shell, and not through the prefix.
type hookCommand struct {
	Type    string   `json:"type"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// replaceAdditions makes desired the toggle's only list items.
func (j *journal) replaceAdditions(desired []addition) {
	isDesired := map[[2]string]bool{}
	for _, a := range desired {
		isDesired[[2]string{a.key, settings.JSON(a.item)}] = true
	}
	j.removeAdded(func(key, raw string) bool { return isDesired[[2]string{key, raw}] })
	for _, a := range desired {
		j.add(a.key, a.item)
	}
	j.tidy()
}
