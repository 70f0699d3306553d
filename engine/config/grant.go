package config

import "time"

// PathGrant makes a path writable in one project, for a time, or both.
type PathGrant struct {
	Path    string    `json:"path"`
	Project string    `json:"project,omitempty"`
	Until   time.Time `json:"until,omitzero"`
}

// HasExpired reports whether Until is set and has passed.
func (g PathGrant) HasExpired() bool { return !g.Until.IsZero() && !time.Now().Before(g.Until) }
