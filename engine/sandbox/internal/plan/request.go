package plan

import (
	"paddock/engine/paths"
	"paddock/engine/policy"
)

// Request describes the sandbox to plan. sandbox.Command documents the fields that it shares.
type Request struct {
	Dir     string
	Env     []string
	Dirs    paths.Dirs
	Files   *policy.Files
	Layer   *Layer
	Root    bool
	TempDir string

	Loopback       []policy.Destination
	PublishedPorts []uint16
	Sockets        []string
	AllSockets     bool
	LocalBinding   bool
	MachServices   []string

	// PathBased is set if the back end's rules apply to whichever file is at a path, as Seatbelt's do and mounts do not.
	PathBased bool
	// UsesBroker is set if the broker decides on writes, so that protected paths need no search and no mounts.
	UsesBroker bool
	OnWarning  func(string)
}
