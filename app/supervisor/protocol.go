// Package supervisor makes a running sandbox reachable from outside. Its Server answers
// `paddock exec`, `paddock publish` and the shell prefix on a socket that no sandbox can reach.
//
// `paddock run` is its own supervisor. A session's is a process that lasts as long as its `claude`.
package supervisor

import (
	"errors"

	"paddock/engine/sandbox"
	"paddock/engine/sessions"
)

// SessionFlag makes paddock the supervisor of the Claude Code process whose ID follows.
const SessionFlag = "--paddock-supervise"

type operation string

const (
	opExec    operation = "exec"
	opShell   operation = "shell"
	opPublish operation = "publish"
	opRefresh operation = "refresh"
	opSignal  operation = "signal" // follows opExec or opShell
)

// request is a client's message. Byte slices preserve text that is not UTF-8.
type request struct {
	Op       operation
	Args     [][]byte            `json:",omitempty"`
	Env      [][]byte            `json:",omitempty"`
	Dir      []byte              `json:",omitempty"`
	Terminal bool                `json:",omitempty"`
	Mapping  sandbox.PortMapping `json:",omitzero"`
	Signal   int                 `json:",omitempty"`
}

// reply is the supervisor's message. A command with a terminal gets two: the first carries the master.
type reply struct {
	Error      string              `json:",omitempty"`
	Status     int                 `json:",omitempty"`
	Unconfined bool                `json:",omitempty"`
	Dir        []byte              `json:",omitempty"`
	Mapping    sandbox.PortMapping `json:",omitzero"`
	Ports      []sessions.Port     `json:",omitempty"`
}

// ShellResult is how a tool call ended.
type ShellResult struct {
	Status int
	// Dir is the working directory in which it ended, or "" if it did not save one.
	Dir string
	// Unconfined means that it has not run, and that the settings let it run outside the sandbox.
	Unconfined bool
}

var errNotRunning = errors.New("that sandbox has ended")

func convertAll[To, From ~string | ~[]byte](values []From) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}
