// Package broker handles a sandbox's seccomp notifications in the supervisor.
//
// Landlock gives the sandbox no right to write in a brokered directory. For each write there, the
// broker copies the arguments once, resolves the parent directory in the sandbox's own mounts,
// evaluates the policy on that path, and makes the system call itself. Any other call continues
// in the kernel, which is safe only because Landlock then decides.
package broker

import (
	"context"

	"paddock/engine/policy"
)

// Operation is the kind of a write.
type Operation string

// The operations.
const (
	Create    Operation = "create"
	CreateDir Operation = "mkdir"
	Modify    Operation = "modify"
	Delete    Operation = "delete"
	Rename    Operation = "rename" // another file or directory is renamed to the path
	Link      Operation = "link"   // a hard or symbolic link is created at the path, or a hard link to it
	Chmod     Operation = "chmod"  // the mode or an extended attribute changes
)

// Caller is the process that makes a write.
type Caller struct {
	// ProcessGroup is its process group ID in the sandbox.
	ProcessGroup int
	// Args is the start of its command line, which the process itself can set to any text.
	Args []string

	// sessionIDs are those of the process and its ancestors, nearest first.
	sessionIDs []int
}

// Request is a held or denied write.
type Request struct {
	// Path is the real absolute path.
	Path      string
	Operation Operation
	Caller    Caller
	// Decision names the rule that refuses the write.
	Decision policy.Decision
	// OldContent and NewContent are set where they are known and at most 1 MiB.
	// For a symbolic link, NewContent is its target.
	OldContent, NewContent *string
	// IsAskable is set if the write is, or was, held for approval.
	IsAskable bool
	// OnceOnly is set for the project's own settings files, which no lasting grant may open.
	OnceOnly bool
}

// Handlers are the callbacks for one process. Either may be nil.
type Handlers struct {
	Ask      func(ctx context.Context, request Request) bool
	OnDenied func(request Request)
}
