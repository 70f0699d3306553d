package attach

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"paddock/engine/config"
	"paddock/engine/sessions"
	"paddock/engine/settings"
)

// State is the toggle as it really stands.
type State string

// Broken means that commands may be less protected, or more cut off, than the user thinks.
const (
	StateOn     State = "on"
	StateOff    State = "off"
	StateBroken State = "broken"
)

// Status is what is in force for a plain `claude`.
type Status struct {
	State State `json:"state"`
	// Wanted is the user's last choice, and Attached whether the settings name the port.
	Wanted   bool `json:"wanted"`
	Attached bool `json:"attached"`
	// Sandbox is whether commands are sandboxed, by Paddock or by Claude Code.
	Sandbox bool `json:"sandbox"`
	Engine
	Service bool `json:"service"`
	Port    int  `json:"port,omitempty"`
	// Locked, if set, says why the organisation's settings rule the toggle out.
	Locked string `json:"locked,omitempty"`
	// OfferAutoAllow is set until the user has been through the toggle or chosen a mode.
	OfferAutoAllow   bool               `json:"offerAutoAllow"`
	AutoAllow        Mode               `json:"autoAllow"`
	AllowUnsandboxed Mode               `json:"allowUnsandboxed"`
	Sessions         []Session          `json:"sessions"`
	Sandboxes        []sessions.Sandbox `json:"sandboxes"`
	Problems         []Problem          `json:"problems"`
	// Untrusted lists the running sessions' projects that widen something not yet accepted.
	Untrusted []Untrusted `json:"untrusted,omitempty"`
}

// Untrusted is what one project's settings widen without the user's consent.
type Untrusted struct {
	Cwd     string   `json:"cwd"`
	Entries []string `json:"entries"`
	Digest  string   `json:"digest"` // see settings.View.Untrusted
}

// Mode is a switch in the settings.
type Mode struct {
	On     bool `json:"on"`
	Locked bool `json:"locked"` // by the organisation
}

// Session is a running agent, and whether Paddock filters its commands.
type Session struct {
	sessions.Session
	Protected bool `json:"protected"`
	Engine
}

// Engine says which sandbox confines commands.
type Engine struct {
	Kind EngineKind `json:"engine,omitempty"`
	// Reason is the file that chose EngineBuiltin, or why Paddock's sandbox cannot run.
	Reason string `json:"engineReason,omitempty"`
	// HooksDisabledBy is the file or option that stops the hooks, so that the agent's own tools are not checked.
	HooksDisabledBy string `json:"hooksDisabledBy,omitempty"`
}

// EngineKind names a sandbox. It is empty if there is none.
type EngineKind string

// The sandboxes.
const (
	EnginePaddock EngineKind = "paddock"
	EngineBuiltin EngineKind = "claude-code"
)

func getEngine(view *settings.View) Engine {
	confinement := view.GetConfinement()
	engine := Engine{HooksDisabledBy: confinement.HooksDisabled.File}
	switch {
	case confinement.BuiltinSandbox != "":
		engine.Kind = EngineBuiltin
		engine.Reason = confinement.BuiltinSandbox + " turns it on"
		if Wanted(view.Config, view.Dirs) && view.Config.Attachment.FallbackReason != "" {
			engine.Reason = view.Config.Attachment.FallbackReason
		}
	case confinement.UsesSessionSandbox():
		engine.Kind = EnginePaddock
	}
	return engine
}

// Problem is one reason for StateBroken.
type Problem struct {
	Kind    ProblemKind `json:"kind"`
	Summary string      `json:"summary"`
	Detail  string      `json:"detail"`
	Mend    string      `json:"mend"`
	File    string      `json:"file,omitempty"` // the one to open, if editing it is the mend
}

// ProblemKind tells problems apart.
type ProblemKind string

// The kinds of Problem. Turning on again fixes Detached and ServiceDown.
const (
	Unreadable    ProblemKind = "unreadable"
	Detached      ProblemKind = "detached"
	ServiceDown   ProblemKind = "service-down"
	PortTaken     ProblemKind = "port-taken"
	Overruled     ProblemKind = "overruled"
	OptedOut      ProblemKind = "opted-out"
	Predates      ProblemKind = "predates"
	HooksDisabled ProblemKind = "hooks-disabled"
)

// Service is what the caller knows of the service.
type Service struct {
	Running bool
	// Resident is false for one that only sees out old sessions after Quit.
	Resident bool
	Port     int // zero unless it listens
	PortErr  error
}

// Inspect works out the Status from the files as they are now.
func Inspect(store *settings.Store, service Service) Status {
	s := Status{State: StateOff, Service: service.Running, Sessions: []Session{}, Problems: []Problem{}}
	view, err := store.View("")
	if err != nil {
		if c, err := config.Load(store.Dirs()); err == nil {
			s.Wanted, s.Port = Wanted(c, store.Dirs()), c.Port
		}
		s.report(unreadable(err, "Your settings cannot be read"))
	} else {
		s.readSettings(view)
		s.checkAttachment(view, service)
	}
	s.checkSessions(store)
	s.Sandboxes, _ = sessions.ListSandboxes(store.Dirs())
	return s
}

func (s *Status) report(p Problem) {
	if s.State = StateBroken; !slices.Contains(s.Problems, p) {
		s.Problems = append(s.Problems, p)
	}
}

func unreadable(err error, summary string) Problem {
	return Problem{Kind: Unreadable, Summary: summary, Detail: err.Error(),
		Mend: "Paddock refuses the commands and connections that it governs until the file is fixed", File: settings.FileOf(err)}
}

func (s *Status) readSettings(view *settings.View) {
	mode := func(key string) Mode {
		on, _ := view.Flag(key)
		_, locked := view.Locked(key)
		if _, isSet := view.Value(key); !isSet && view.Config.Attachment != nil && view.Config.Attachment.Modes[key] != "" {
			on = view.Config.Attachment.Modes[key] == "true"
		}
		return Mode{on, locked}
	}
	s.Port, s.Wanted = view.Config.Port, Wanted(view.Config, view.Dirs)
	s.Attached = s.Port != 0 && view.User().Raw(settings.KeyHTTPPort) == strconv.Itoa(s.Port)
	s.Engine = getEngine(view)
	s.Sandbox = s.Kind != ""
	s.AutoAllow, s.AllowUnsandboxed = mode(settings.KeyAutoAllow), mode(settings.KeyAllowUnsandboxed)
	_, chosen := view.Value(settings.KeyAutoAllow)
	s.OfferAutoAllow = !chosen && (view.Config.Attachment == nil || view.Config.Attachment.Wrote[settings.KeyStrict] == "" && view.Config.Attachment.Modes == nil)
	if err := Obstacle(view); err != nil {
		s.Locked = err.Error()
	}
}

// Obstacle says why the settings rule the toggle out, if they do.
func Obstacle(view *settings.View) error {
	if lock, locked := view.Locked(settings.KeyEnabled); locked && lock.Text == "true" {
		return BuiltinObstacle(view)
	}
	if lock, locked := view.Locked(settings.KeyShellPrefix); locked && !settings.IsPaddockPrefix(lock.Text) {
		return lockedError(lock)
	}
	if UsesBuiltinSandbox(view.Config, view.Dirs) {
		return BuiltinObstacle(view)
	}
	return nil
}

// BuiltinObstacle says why Paddock cannot be the proxy of the built-in sandbox, if it cannot.
func BuiltinObstacle(view *settings.View) error {
	if lock, locked := view.Locked(settings.KeyEnabled); locked && lock.Text == "false" {
		return lockedError(lock)
	}
	if lock, locked := view.ListLock(settings.KeyAllowedDomains); locked {
		return lockedError(lock)
	}
	for _, key := range portKeys {
		if lock, locked := view.Locked(key); locked {
			return lockedError(lock)
		}
	}
	if e, _ := view.Value("sandbox.network.covers"); e.Text == "everything" {
		return fmt.Errorf("%s sets sandbox.network.covers to \"everything\", which with another proxy denies every host\n  remove that key, or use `paddock run`", e.Source.File)
	}
	return nil
}

const turnOnAgain = "to fix it: paddock on"

func (s *Status) checkAttachment(view *settings.View, service Service) {
	user := view.User()
	hasPrefix := view.GetConfinement().Prefix != ""
	isBuiltin := s.Kind == EngineBuiltin
	switch {
	case s.Wanted && service.PortErr != nil:
		s.report(Problem{Kind: PortTaken, Summary: "Paddock's port is taken", Detail: service.PortErr.Error(),
			Mend: "commands stay sandboxed; where Claude Code's own sandbox is on, it filters hosts itself until then"})
	case s.Attached && isBuiltin && service.Port != s.Port:
		s.report(Problem{Kind: ServiceDown, Summary: "Paddock's proxy is not running",
			Detail: fmt.Sprintf("%s names port %d, so sandboxed commands have no network", user.Path, s.Port), Mend: turnOnAgain})
	case s.Wanted && s.Locked != "":
		s.report(Problem{Kind: Overruled, Summary: "Other settings overrule Paddock", Detail: s.Locked, Mend: "to stop trying: paddock off"})
	case s.Wanted && !s.Attached && isBuiltin && !service.Resident:
		// After Quit, Claude Code filters by itself.
	case s.Wanted || hasPrefix || s.Attached && isBuiltin:
		s.State = StateOn
		if detail := findDetachment(view, service); detail != "" {
			s.report(Problem{Kind: Detached, Summary: "Something changed Paddock's settings", Detail: detail, Mend: turnOnAgain})
		}
	}
}

// findDetachment describes the first of the toggle's entries that is missing, or returns "".
func findDetachment(view *settings.View, service Service) string {
	user := view.User()
	port := strconv.Itoa(view.Config.Port)
	expected := [][2]string{{settings.KeyShellPrefix, settings.JSON(GetPrefixPath(view.Dirs))}}
	isFallback := UsesBuiltinSandbox(view.Config, view.Dirs) || !Wanted(view.Config, view.Dirs) && view.GetConfinement().Prefix == ""
	if isFallback {
		expected = [][2]string{{settings.KeyEnabled, "true"}}
	}
	if isFallback || service.Resident && view.Config.Port != 0 && user.Raw(settings.KeyHTTPPort) != "" {
		expected = append(expected, [2]string{settings.KeyHTTPPort, port}, [2]string{settings.KeySOCKSPort, port})
	}
	for _, entry := range append(expected, [2]string{settings.KeyFailIfUnavailable, "true"}, [2]string{settings.KeyStrict, "true"}) {
		if user.Raw(entry[0]) != entry[1] {
			return fmt.Sprintf("%s is no longer %s in %s", entry[0], entry[1], user.Path)
		}
	}
	if isFallback {
		return ""
	}
	if len(findOwnHooks(user.Document)["hooks.PreToolUse"]) == 0 {
		return "Paddock's PreToolUse hook is no longer in " + user.Path
	}
	for _, path := range []string{GetPrefixPath(view.Dirs), getHookPath(view.Dirs)} {
		if _, err := os.Stat(path); err != nil {
			return fmt.Sprintf("%s names a program that cannot be run: %v", user.Path, err)
		}
	}
	return ""
}
