// Package approval holds connections to unknown hosts, and writes to protected paths, until the user answers.
package approval

import (
	"time"

	"paddock/engine/policy"
)

// How long things last.
const (
	HoldTime    = 30 * time.Second // a connection, waiting for an answer
	OnceTime    = 5 * time.Minute  // "Allow once"
	RefusalTime = 10 * time.Minute // a denial or silence, during which retries fail at once
	MissedTime  = 24 * time.Hour   // a missed prompt
)

// MaxPrompts bounds waiting and missed prompts together.
const MaxPrompts = 1000

// Asker is who wants a connection. Any field may be unknown.
type Asker struct {
	Project string `json:"project,omitempty"`
	Cwd     string `json:"cwd,omitempty"`
	Session string `json:"session,omitempty"` // a session or a run
	Command string `json:"command,omitempty"`
	// ClaudeDir holds the settings.json that governs the asker, when that is not the service's.
	ClaudeDir string `json:"claudeDir,omitempty"`
}

// Kind is what a Prompt is about.
type Kind string

// The kinds of Prompt.
const (
	HostPrompt Kind = "host"
	PathPrompt Kind = "path"
)

// Prompt is a question to the user about one host and port in one project, or about one command's writes.
type Prompt struct {
	// ID is never reused, so a late or doubled click cannot answer another prompt.
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	policy.Destination
	Asker
	Raised   time.Time `json:"raised"`
	Deadline time.Time `json:"deadline"`
	Missed   bool      `json:"missed"`
	// Lost is set when the user allowed the host and another program undid it.
	Lost bool `json:"lost,omitempty"`
	// Warning says why the user should look twice, if there is a reason.
	Warning string `json:"warning,omitempty"`
	// Wildcard is what the answer Siblings would allow. It is zero when that is not on offer.
	Wildcard policy.Pattern `json:"wildcard,omitzero"`
	// Sessions are all that have asked, and that "Allow once" covers.
	Sessions []string `json:"sessions,omitempty"`

	// Path is that of the first of Writes. CommandID and Grant are as in WriteRequest.
	Path      string  `json:"path,omitempty"`
	Writes    []Write `json:"writes,omitempty"`
	CommandID string  `json:"commandId,omitempty"`
	Grant     string  `json:"grant,omitempty"`
}

// IsHoldingWrite reports whether a command is waiting for the answer to a PathPrompt.
func (p Prompt) IsHoldingWrite() bool { return p.CommandID != "" && !p.Missed }

// Answer is the user's choice.
type Answer string

// The answers to a prompt.
const (
	Always     Answer = "always"
	Siblings   Answer = "siblings" // always, for the prompt's Wildcard
	Once       Answer = "once"
	ForProject Answer = "project"
	ForAWhile  Answer = "while"
	Deny       Answer = "deny"
	AlwaysDeny Answer = "never"
)

// Grant is leave that runs out.
type Grant struct {
	ID      string         `json:"id"`
	Pattern policy.Pattern `json:"pattern"`
	// Sessions, if there are any, are the only ones it covers.
	Sessions []string  `json:"sessions,omitempty"`
	Until    time.Time `json:"until"`
}

// Decision is what a connection under the grant is told.
func (g Grant) Decision() policy.Decision {
	reason := "you allowed it until " + g.Until.Format("15:04")
	if len(g.Sessions) > 0 {
		reason = "you allowed it once"
	}
	return policy.Decision{Verdict: policy.Allow, Rule: g.Rule(), Reason: reason}
}

// Rule names the grant in decisions and in the log.
func (g Grant) Rule() policy.Rule {
	return policy.Rule{Text: g.Pattern.String(), Source: policy.Source{Scope: policy.Paddock, Key: g.ID}}
}

// Refusal makes retries fail at once, with no new prompt.
type Refusal struct {
	policy.Destination
	Project string `json:"project,omitempty"`
	// WriteKey is the CommandID or the Grant of a PathPrompt.
	WriteKey string    `json:"writeKey,omitempty"`
	Reason   string    `json:"reason"`
	Until    time.Time `json:"until"`
}

// State is all that a Broker knows, for showing or for handing to a successor.
type State struct {
	Prompts  []Prompt  `json:"prompts"` // oldest first
	Grants   []Grant   `json:"grants,omitempty"`
	Refusals []Refusal `json:"refusals,omitempty"`
	// Revoked are the latest grants that were taken back, whose connections must close.
	Revoked []policy.Rule `json:"revoked,omitempty"`
}

// DeniedReason is the reason in a refusal that the user chose.
const DeniedReason = "you denied it"

// Refuse is the decision for a destination that the user has not allowed.
func Refuse(dst policy.Destination, reason string) policy.Decision {
	return policy.Decision{Verdict: policy.Deny, Reason: reason, Mend: policy.AllowCommand(dst.Pattern())}
}
