package attach

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"paddock/engine/paths"
	"paddock/engine/sessions"
)

// A running session keeps a variable that is removed from the settings, so it still calls
// the prefix after Off. Off leaves a marker for each such session, and without one the prefix confines.

func getReleasedDir(dirs paths.Dirs) string { return filepath.Join(dirs.State, "released") }

// releaseSessions marks the running sessions as released from releaseTime on.
func releaseSessions(dirs paths.Dirs, releaseTime time.Time) error {
	live, err := sessions.Plain(dirs)
	if err != nil || len(live) == 0 {
		return err
	}
	err = os.MkdirAll(getReleasedDir(dirs), 0o700)
	for _, session := range live {
		marker := filepath.Join(getReleasedDir(dirs), session.Process())
		err = errors.Join(err, os.WriteFile(marker, nil, 0o600), os.Chtimes(marker, releaseTime, releaseTime))
	}
	return err
}

func forgetReleasedSessions(dirs paths.Dirs) error { return os.RemoveAll(getReleasedDir(dirs)) }

// IsReleased reports whether the user turned the toggle off while session was running.
func IsReleased(dirs paths.Dirs, session sessions.Session) bool {
	info, err := os.Stat(filepath.Join(getReleasedDir(dirs), session.Process()))
	return err == nil && !info.ModTime().After(time.Now())
}
