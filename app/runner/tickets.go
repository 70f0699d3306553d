package runner

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/sessions"
)

// In retry-unsandboxed mode, only the hook sees whether a tool call asks to run unconfined, and only the prefix runs it.
// The hook leaves a ticket for each call, under a hash of its command. Two calls may have the same command, and one may
// never be approved, so a ticket for a confined call is always taken first.

func getTicketDir(dirs paths.Dirs, process sessions.Session) string {
	return filepath.Join(dirs.Runtime, "tickets", process.Process())
}

func getTicketPrefix(dirs paths.Dirs, process sessions.Session, command string) string {
	sum := sha256.Sum256([]byte(command))
	return filepath.Join(getTicketDir(dirs, process), hex.EncodeToString(sum[:]))
}

// IssueTicket records that a tool call of process will run command, confined or not.
func IssueTicket(dirs paths.Dirs, process sessions.Session, command string, isUnconfined bool) error {
	if err := os.MkdirAll(getTicketDir(dirs, process), 0o700); err != nil {
		return err
	}
	prefix := getTicketPrefix(dirs, process, command)
	if isUnconfined {
		return os.WriteFile(prefix+".unconfined", nil, 0o600)
	}
	// A call that the user refused has left its ticket behind.
	if err := os.Remove(prefix + ".unconfined"); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.WriteFile(prefix+".confined-"+rand.Text(), nil, 0o600)
}

// RedeemTicket removes a ticket for command, and reports whether the command may run unconfined.
func RedeemTicket(dirs paths.Dirs, process sessions.Session, command string) bool {
	prefix := getTicketPrefix(dirs, process, command)
	entries, _ := os.ReadDir(filepath.Dir(prefix))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filepath.Base(prefix)+".confined-") && os.Remove(filepath.Join(filepath.Dir(prefix), entry.Name())) == nil {
			return false
		}
	}
	return os.Remove(prefix+".unconfined") == nil
}

// RemoveTickets removes the tickets of a session that has ended.
func RemoveTickets(dirs paths.Dirs, process sessions.Session) {
	_ = os.RemoveAll(getTicketDir(dirs, process))
}
