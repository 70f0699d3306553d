package sessions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/engine/paths"
)

// Sandbox describes a running sandbox.
type Sandbox struct {
	ID      string `json:"id"`
	Project string `json:"project"`
	Command string `json:"command"`
	// PID is the supervisor's: a `paddock run`, or the process that serves a session.
	PID int `json:"pid"`
	// SessionPID is that of the `claude` whose commands it runs, or 0 for `paddock run`.
	SessionPID int       `json:"sessionPid,omitempty"`
	Started    time.Time `json:"started"`
	Ports      []Port    `json:"ports"`
}

// Port is a port inside a sandbox on which a process listens, or which is published.
type Port struct {
	Port      uint16 `json:"port"`
	HostPort  uint16 `json:"hostPort,omitempty"` // 0 unless it is published
	Listening bool   `json:"listening"`
}

// GetURL returns the address of a published port on the host.
func (p Port) GetURL() string { return fmt.Sprintf("http://127.0.0.1:%d/", p.HostPort) }

type sandboxRecord struct {
	Sandbox
	ProcessStart string `json:"processStart"`
}

// GetSandboxDir returns the directory that holds the record and the socket of each running sandbox.
func GetSandboxDir(dirs paths.Dirs) string { return filepath.Join(dirs.Runtime, "sandboxes") }

// SaveSandbox records a sandbox that this process supervises. The record does not outlive the process, so it is not synced.
func SaveSandbox(dirs paths.Dirs, sandbox Sandbox) error {
	sandbox.PID = os.Getpid()
	started, _ := processStart(sandbox.PID)
	data, err := json.Marshal(sandboxRecord{sandbox, started})
	if err != nil {
		return err
	}
	base := filepath.Join(GetSandboxDir(dirs), sandbox.ID)
	if err := os.WriteFile(base+".tmp", data, 0o600); err != nil {
		return err
	}
	return os.Rename(base+".tmp", base+".json")
}

// RemoveSandbox deletes the record and the socket of sandbox id.
func RemoveSandbox(dirs paths.Dirs, id string) {
	for _, extension := range []string{".json", ".sock"} {
		_ = os.Remove(filepath.Join(GetSandboxDir(dirs), id+extension))
	}
}

// ListSandboxes returns the running sandboxes, oldest first, and deletes the records of those that were killed.
func ListSandboxes(dirs paths.Dirs) ([]Sandbox, error) {
	entries, err := list(GetSandboxDir(dirs))
	sandboxes := []Sandbox{}
	for _, entry := range entries {
		id, isRecord := strings.CutSuffix(entry.Name(), ".json")
		if !isRecord {
			continue
		}
		var record sandboxRecord
		data, _ := os.ReadFile(filepath.Join(GetSandboxDir(dirs), entry.Name()))
		if json.Unmarshal(data, &record) != nil {
			continue
		}
		started, running := processStart(record.PID)
		switch {
		case running && started == record.ProcessStart:
			sandboxes = append(sandboxes, record.Sandbox)
		case record.SessionPID == 0 || !Identify(record.SessionPID).IsRunning():
			// A live session's next supervisor reuses the ID, and replaces the files itself.
			RemoveSandbox(dirs, id)
		}
	}
	slices.SortFunc(sandboxes, func(a, b Sandbox) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) })
	return sandboxes, err
}
