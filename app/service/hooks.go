package service

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"paddock/app/control"
	"paddock/app/runner"
	"paddock/engine/policy"
	"paddock/engine/proxy"
)

const (
	maxSessionsNoted = 256
	maxNoted         = 10 // commands or refusals in one session
)

// sessionNotes is what the hooks have said of each session, and what they have yet to be told.
type sessionNotes struct {
	mu       sync.Mutex
	sessions map[string]*sessionNote
}

type sessionNote struct {
	running []control.Hook
	refused []proxy.Refusal
}

func (n *sessionNotes) with(session string, use func(*sessionNote)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.sessions[session] == nil {
		if n.sessions == nil || len(n.sessions) >= maxSessionsNoted {
			n.sessions = map[string]*sessionNote{}
		}
		n.sessions[session] = &sessionNote{}
	}
	use(n.sessions[session])
}

// observe returns what the model should hear after a command, if anything.
func (n *sessionNotes) observe(h control.Hook) (advice string) {
	n.with(h.Session, func(note *sessionNote) {
		if h.Starting && h.Call == "" {
			return // a session has started
		}
		if h.Starting {
			note.running = append(note.running[max(0, len(note.running)+1-maxNoted):], h)
			return
		}
		// Earlier ones go too: a command that the user turned down never reports its end.
		note.running = note.running[slices.IndexFunc(note.running, func(r control.Hook) bool { return r.Call == h.Call })+1:]
		advice, note.refused = adviceFor(note.refused), nil
	})
	return advice
}

// command is the newest command that the session is running, or "".
func (n *sessionNotes) command(session string) (command string) {
	n.with(session, func(note *sessionNote) {
		if len(note.running) > 0 {
			command = note.running[len(note.running)-1].Command
		}
	})
	return command
}

func (n *sessionNotes) report(session string, e proxy.Event) {
	if e.Decision.Verdict == policy.Allow || session == "" {
		return
	}
	n.with(session, func(note *sessionNote) {
		known := slices.ContainsFunc(note.refused, func(r proxy.Refusal) bool { return r.Destination == e.Destination })
		if !known && len(note.refused) < maxNoted {
			note.refused = append(note.refused, proxy.Refusal{Destination: e.Destination, Decision: e.Decision})
		}
	})
}

func adviceFor(refused []proxy.Refusal) string {
	if len(refused) == 0 {
		return ""
	}
	var advice strings.Builder
	for _, refusal := range refused {
		fmt.Fprintf(&advice, "Paddock, the user's network filter, %s\n", refusal.Error())
	}
	return advice.String() + runner.ModelAdvice
}
