package model

import (
	"time"

	"paddock/engine/attach"
	"paddock/engine/policy"
	"paddock/engine/transcripts"
)

// Undo takes an edit back. It is nil when the edit changed nothing.
type Undo func() error

// Preferences are the user's choices that the service does not report.
type Preferences struct {
	FirstRun bool // Paddock has never been turned on
	Quiet    bool // prompts go to the tray only
	AtLogin  bool
	HideHome bool
	// WorkspaceDays is how long one may lie idle: less than zero for ever, and zero if unknown.
	WorkspaceDays int
	// Retention has no days if the settings cannot be read.
	Retention  transcripts.Retention
	KeepLocked bool
	Excluded   []string // commands that run outside the sandbox
	// NoSandbox is set on Windows, where only transcripts are managed.
	NoSandbox bool
}

// Proposal is a change to the settings that waits for the user's word.
type Proposal struct {
	File, Diff string
	Apply      func() error
}

// Level is how much a Check matters.
type Level int

// The levels, worst first.
const (
	Failed Level = iota
	Warned
	Passed
)

// Check is one of doctor's findings.
type Check struct {
	Level         Level
	Summary, Mend string
	Fix           func() (Proposal, error) // nil unless Paddock can mend it
}

// HostRule is a rule or a grant about hosts.
type HostRule struct {
	Host            string
	Source          policy.Source
	Verdict         policy.Verdict
	Project         string // if it holds in one only
	Requests        string // the methods and path, if it limits a host to those
	Until, LastUsed time.Time
	Remove          func() (Undo, error) // nil unless it is the user's to remove
}

// Token is a secret in the keychain that the proxy adds to requests.
type Token struct {
	Name, Hosts string
	Added       time.Time
}

// The lists of the settings that the window edits.
const (
	ListWritable = "sandbox.filesystem.allowWrite"
	ListReadOnly = "sandbox.filesystem.denyWrite"
	ListHidden   = "sandbox.filesystem.denyRead"
	ListReadable = "sandbox.filesystem.allowRead"
	ListExcluded = "sandbox.excludedCommands"
	ListAllow    = "permissions.allow"
	ListAsk      = "permissions.ask"
	ListDeny     = "permissions.deny"
)

// Reach says which way in an Entry holds for.
type Reach int

// The two ways in are a plain `claude` under the toggle, and `paddock run`.
const (
	Everywhere Reach = iota
	PlainOnly
	RunOnly
)

func (r Reach) String() string { return [...]string{T("Both"), "claude", "paddock run"}[r] }

// Entry is an item of one of those lists.
type Entry struct {
	policy.Rule
	Reach     Reach
	Removable bool
	// Why is set if the list does not name it: the kind of thing that Paddock covers, or the rule that implies it.
	Why string
}

// InForce is the merged settings for one project.
type InForce struct {
	Lists map[string][]Entry
	// Problem is why `paddock run` cannot enforce the lists, if it cannot.
	Problem error
	// Locked marks the lists that are reserved for the organisation.
	Locked map[string]bool
	// Untrusted is what the project's own settings widen, and Trust accepts exactly that.
	Untrusted []string
	Trust     Action
}

// Explanation is what would happen to a command, a host or a path.
type Explanation []Reason

// Reason is one line of an Explanation.
type Reason struct {
	Verdict    policy.Verdict
	Label, Why string
}

// Brief is the state in a word or two.
func Brief(s attach.Status) string {
	switch s.State {
	case attach.StateOn:
		return T("Sandbox on")
	case attach.StateBroken:
		return T("Needs attention")
	}
	return T("Sandbox off")
}

// Verdict is a verdict as a word.
func Verdict(v policy.Verdict) string {
	return map[policy.Verdict]string{policy.Allow: T("Allowed"), policy.Ask: T("Asks first"), policy.Deny: T("Blocked")}[v]
}

// Scope says whose a rule is.
func Scope(s policy.Scope) string {
	return map[policy.Scope]string{
		policy.Managed: T("Organisation"), policy.Local: T("Project, local"), policy.Project: T("Project"), policy.User: T("You"), policy.Paddock: "Paddock",
	}[s]
}
