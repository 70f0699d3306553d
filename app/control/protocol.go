// Package control is how Paddock's processes talk to the service: lines of JSON
// on a Unix socket that no sandbox can reach, one request to a connection.
package control

import (
	"time"

	"paddock/engine/approval"
	"paddock/engine/attach"
	"paddock/engine/policy"
)

// Op names a request.
type Op string

// The requests.
const (
	OpState    Op = "state"
	OpWatch    Op = "watch"     // State now and after each change
	OpAsk      Op = "ask"       // hold for an answer about Destination
	OpAskWrite Op = "ask-write" // hold for an answer about Write, or offer it
	OpAnswer   Op = "answer"    // give Answer to the prompt PromptID
	OpGrant    Op = "grant"     // allow Pattern for a Duration
	OpRevoke   Op = "revoke"    // take back Rule, which is for Pattern
	OpRevoked  Op = "revoked"   // list the grants that were taken back
	OpListen   Op = "listen"    // open the attached port, moving to Port if that is set
	OpHook     Op = "hook"      // note a command's start, or its end in return for Advice
	OpHandOver Op = "handover"  // make way for a successor of Role
)

// Role is how a service was started. A higher one takes over from a lower.
type Role int

// The roles, lowest first.
const (
	Background Role = iota + 1 // runs while the settings or a session need it
	Foreground                 // `paddock serve`
	Tray
	Heir // a Background that a quitting service started to take its place
)

// Request is what a client sends.
type Request struct {
	Op          Op                    `json:"op"`
	Destination policy.Destination    `json:"destination,omitzero"`
	Write       approval.WriteRequest `json:"write,omitzero"`
	Asker       approval.Asker        `json:"asker,omitzero"`
	PromptID    string                `json:"promptId,omitempty"`
	Answer      approval.Answer       `json:"answer,omitempty"`
	Pattern     policy.Pattern        `json:"pattern,omitzero"`
	Rule        policy.Rule           `json:"rule,omitzero"`
	Duration    time.Duration         `json:"duration,omitempty"`
	Port        int                   `json:"port,omitempty"`
	Role        Role                  `json:"role,omitempty"`
	Hook        Hook                  `json:"hook,omitzero"`
}

// Hook is the start or the end of a command in a Claude Code session.
type Hook struct {
	Session  string `json:"session"`
	Call     string `json:"call"`
	Starting bool   `json:"starting,omitempty"`
	Command  string `json:"command,omitempty"`
}

// AlreadyAnswered is the Reply.Error for a prompt that has gone.
const AlreadyAnswered = "that prompt has already been answered"

// Reply is what the service sends back.
type Reply struct {
	Error    string          `json:"error,omitempty"`
	Decision policy.Decision `json:"decision,omitzero"`
	Advice   string          `json:"advice,omitempty"`
	State    *State          `json:"state,omitempty"`
	Port     int             `json:"port,omitempty"`
	Revoked  []policy.Rule   `json:"revoked,omitempty"`
}

// State is everything a client shows.
type State struct {
	Settings string        `json:"settings"` // the file that the service follows
	PID      int           `json:"pid"`
	Status   attach.Status `json:"status"`
	approval.State
}
