package model

import (
	"time"

	"paddock/engine/approval"
)

// DoubleClick is how long after one answer another is taken for the second half
// of a double click, landing on a prompt that slid into its place.
const DoubleClick = 500 * time.Millisecond

// Verb is a kind of thing to do.
type Verb string

// What a click can ask for.
const (
	TurnOn           Verb = "on"
	TurnOff          Verb = "off"
	AutoAllow        Verb = "auto-allow"
	AllowUnsandboxed Verb = "allow-unsandboxed"
	HideHome         Verb = "hide-home"
	Answer           Verb = "answer"
	Trust            Verb = "trust"
	Keep             Verb = "keep"
	Record           Verb = "record"
	BlockFile        Verb = "block-file"
	Quiet            Verb = "quiet"
	StartAtLogin     Verb = "start-at-login"
	OpenWindow       Verb = "window"
	OpenFile         Verb = "open-file"
	Publish          Verb = "publish"
	OpenPort         Verb = "open-port"
	Quit             Verb = "quit"
)

// Action is what a click does. It is fixed when the item is drawn, so it is
// always about what the user saw.
type Action struct {
	Verb   Verb
	Target string // a prompt's ID, a page, a file, a project or a sandbox's ID
	Digest string // of what Trust accepts
	Answer approval.Answer
	Days   int    // for Keep
	Port   uint16 // for Publish and OpenPort
	On     bool
}

// The window's pages that the tray opens. PageRetention+"=7" proposes that period.
const (
	PageNetwork    = "network"
	PageSandbox    = "sandbox"
	PageExcluded   = "excluded"
	PageWorkspaces = "workspaces"
	PagePurge      = "purge"
	PageSecrets    = "secrets"
	PageRetention  = "retention"
)
