// Package permission works out what Claude Code does with a tool call: run it,
// ask, or refuse. It explains; the enforcing is Claude Code's.
package permission

import (
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/policy"
)

// Call is a tool and what it is given: a command, a path or a URL.
type Call struct {
	Tool, Input string
}

// ParseCall reads "Tool" or "Tool(input)", the form of both calls and rules.
func ParseCall(text string) (Call, error) {
	tool, input, hasInput := strings.Cut(text, "(")
	input, closed := strings.CutSuffix(input, ")")
	switch {
	case tool == "" || strings.ContainsFunc(tool, func(r rune) bool { return r <= ' ' || r == ')' }):
		return Call{}, errors.New("write it as Tool or Tool(pattern), with no space before the bracket")
	case hasInput && !closed:
		return Call{}, errors.New("the closing bracket is missing")
	case hasInput && input == "":
		return Call{}, errors.New("the brackets are empty: fill them or leave them out")
	case 'a' <= tool[0] && tool[0] <= 'z' && !strings.HasPrefix(tool, "mcp__"):
		return Call{}, errors.New("a tool's name starts with a capital, as in " + strings.ToUpper(tool[:1]) + text[1:])
	}
	return Call{tool, input}, nil
}

// Rules is what decides calls in one session. Fill in the fields, then Add the rules.
type Rules struct {
	Home, Cwd string
	// MoreDirs are the working folders besides Cwd.
	MoreDirs []string
	// Mode is the session's permission mode; empty means "default".
	Mode    string
	Sandbox Sandbox
	// Resolve follows the links in a path. Without it, none are followed.
	Resolve func(path string) string

	indexes map[indexKey]*index
}

// Sandbox says what confines commands.
type Sandbox struct {
	Enabled   bool // Claude Code's own sandbox
	Session   bool // Paddock's session sandbox
	AutoAllow bool
}

// excluded stands in for a verdict, to index excludedCommands like other rules.
const excluded policy.Verdict = "excluded"

// exactCommand stands in for a tool, to index the Bash rules that have no wildcard.
const exactCommand = "Bash, exactly"

// indexKey has an empty tool for the rules that name a tool and nothing more.
type indexKey struct {
	verdict policy.Verdict
	tool    string
}

// Add gives verdict to the calls that rule matches. root is where a path that
// starts with one slash starts. The error says why a rule matches nothing.
func (r *Rules) Add(verdict policy.Verdict, rule policy.Rule, root string) error {
	call, err := ParseCall(rule.Text)
	if err != nil {
		return err
	}
	input := strings.NewReplacer(`\(`, "(", `\)`, ")").Replace(call.Input)
	switch {
	case strings.HasPrefix(call.Tool, "mcp__") && input != "":
		return errors.New("an MCP rule takes no pattern in brackets")
	case input == "" || input == "*":
		r.index(verdict, "").add(call.Tool, matchWildcards, rule)
		if strings.HasPrefix(call.Tool, "mcp__") && strings.Count(call.Tool, "__") == 1 {
			r.index(verdict, "").add(call.Tool+"__*", matchWildcards, rule)
		}
	case call.Tool == "Bash":
		r.addCommand(verdict, input, rule)
	case call.Tool == "Read" || call.Tool == "Edit":
		return r.addPath(verdict, call.Tool, input, root, rule)
	case fileTool(call.Tool) != "":
		return errors.New("only Read and Edit rules take a path: write " + fileTool(call.Tool) + "(" + call.Input + ")")
	case call.Tool == "WebFetch":
		domain, ok := strings.CutPrefix(input, "domain:")
		if !ok || strings.Contains(domain, "/") {
			return errors.New("write it as WebFetch(domain:example.com), with the host alone")
		}
		r.index(verdict, call.Tool).add(strings.ToLower(strings.TrimSuffix(domain, ".")), matchWildcards, rule)
	default:
		r.index(verdict, call.Tool).add(input, matchWildcards, rule)
	}
	return nil
}

// Exclude adds an entry of excludedCommands.
func (r *Rules) Exclude(rule policy.Rule) { r.addCommand(excluded, rule.Text, rule) }

func (r *Rules) addCommand(verdict policy.Verdict, pattern string, rule policy.Rule) {
	if prefix, older := strings.CutSuffix(pattern, ":*"); older {
		pattern = prefix + " *"
	}
	if !strings.Contains(pattern, "*") {
		r.index(verdict, exactCommand).add(pattern, matchWildcards, rule)
	}
	commands := r.index(verdict, "Bash")
	commands.add(pattern, matchWildcards, rule)
	if bare, open := strings.CutSuffix(pattern, " *"); open && !strings.Contains(bare, "*") {
		commands.add(bare, matchWildcards, rule)
		commands.add("xargs "+bare, matchWildcards, rule)
		commands.add("xargs "+pattern, matchWildcards, rule)
	}
}

func (r *Rules) index(verdict policy.Verdict, tool string) *index {
	key := indexKey{verdict, tool}
	if r.indexes[key] == nil {
		if r.indexes == nil {
			r.indexes = map[indexKey]*index{}
		}
		r.indexes[key] = &index{}
	}
	return r.indexes[key]
}

func (r *Rules) find(verdict policy.Verdict, tool string, texts ...string) (policy.Decision, bool) {
	for _, text := range texts {
		if rule, found := r.indexes[indexKey{verdict, tool}].find(text); found {
			return policy.Decision{Verdict: verdict, Rule: rule}, true
		}
	}
	return policy.Decision{}, false
}

// Outcome is the decision on a call and, for a command, where it would run.
type Outcome struct {
	policy.Decision
	Runs       Place
	ExcludedBy policy.Rule
}

// Place is where a command runs.
type Place string

// The places.
const (
	Sandboxed   Place = "sandboxed"
	Excluded    Place = "excluded"    // outside, by excludedCommands
	Unsandboxed Place = "unsandboxed" // outside, since the sandbox is off
)

// Decide judges a call. Deny beats ask, which beats allow, whichever file each is in.
func (r *Rules) Decide(call Call) Outcome {
	var o Outcome
	if call.Tool == "Bash" {
		o = r.decideCommand(call.Input)
	} else {
		o.Decision = r.decideTool(call)
	}
	switch {
	case o.Verdict != policy.Ask:
	case r.Mode == "dontAsk":
		o.Verdict, o.Reason = policy.Deny, "dontAsk mode refuses what would be asked: "+o.Why()
	case r.Mode == "bypassPermissions" && o.Rule.Text == "":
		o.Decision = allow("bypassPermissions mode asks about nothing else")
	}
	return o
}

func (r *Rules) decideTool(call Call) policy.Decision {
	if kind := fileTool(call.Tool); kind != "" {
		return r.decideFile(call.Tool, kind, r.absolute(call.Input, r.Cwd))
	}
	if call.Tool == "WebFetch" {
		call.Input = hostOf(call.Input)
	}
	for _, verdict := range []policy.Verdict{policy.Deny, policy.Ask, policy.Allow} {
		if d, found := r.find(verdict, "", call.Tool); found {
			return d
		}
		if d, found := r.find(verdict, call.Tool, call.Input); found {
			return d
		}
	}
	if slices.Contains([]string{"Agent", "Task", "TodoWrite", "AskUserQuestion", "ToolSearch"}, call.Tool) {
		return allow("this tool needs no approval")
	}
	return ask("no rule allows it")
}

// hostOf takes a URL, a bare host or a rule's "domain:host".
func hostOf(input string) string {
	host := strings.TrimPrefix(input, "domain:")
	if parsed, err := url.Parse(input); err == nil && parsed.Host != "" {
		host = parsed.Host
	}
	host, _, _ = strings.Cut(host, "/")
	if dst, err := policy.ParseDestination(host, 443); err == nil {
		return dst.Host
	}
	return host
}

func (r *Rules) absolute(path, from string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(r.Home, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(from, path)
}

func allow(reason string) policy.Decision {
	return policy.Decision{Verdict: policy.Allow, Reason: reason}
}
func ask(reason string) policy.Decision { return policy.Decision{Verdict: policy.Ask, Reason: reason} }
