package attach

import (
	"cmp"
	"fmt"
	"slices"

	"paddock/engine/sessions"
	"paddock/engine/settings"
)

func (s *Status) checkSessions(store *settings.Store) {
	live, _ := sessions.Live(store.Dirs())
	isOn := s.State == StateOn
	for _, session := range live {
		checked := Session{Session: session, Protected: session.Wrapped}
		view, err := store.View(session.Cwd)
		if err == nil {
			s.noteUntrusted(view)
		}
		switch {
		case !isOn || session.Wrapped:
		case err != nil:
			s.report(unreadable(err, "A project's settings cannot be read"))
		default:
			checked = s.checkSession(view, session)
		}
		s.Sessions = append(s.Sessions, checked)
	}
}

// AddProject reports the problems that a session in cwd would have, and makes Engine that session's.
func (s *Status) AddProject(store *settings.Store, cwd string) {
	view, err := store.View(cwd)
	switch {
	case err != nil:
		isReported := slices.ContainsFunc(s.Problems, func(p Problem) bool { return p.Detail == err.Error() })
		if !isReported {
			s.report(unreadable(err, "A project's settings cannot be read"))
		}
	case s.State == StateOn:
		s.Engine = s.checkProject(view)
	}
}

func (s *Status) noteUntrusted(view *settings.View) {
	entries, digest := view.Untrusted()
	if len(entries) > 0 && !slices.ContainsFunc(s.Untrusted, func(u Untrusted) bool { return u.Digest == digest }) {
		s.Untrusted = append(s.Untrusted, Untrusted{view.Cwd, entries, digest})
	}
}

func (s *Status) checkProject(view *settings.View) Engine {
	confinement := view.GetConfinement()
	engine := getEngine(view)
	hooks := confinement.HooksDisabled
	const optOut = "to run unconfined there, set sandbox.enabled to false in the project and accept that with `paddock trust`"
	switch {
	case confinement.OptOut != "":
	case engine.Kind == "" && confinement.PrefixOverride != "":
		consequence := "so Paddock refuses every command there"
		if hooks.File != "" {
			consequence = "and hooks are off, so commands there run unconfined"
		}
		s.report(Problem{Kind: OptedOut, Summary: "A project turns the sandbox off", File: confinement.PrefixOverride,
			Detail: fmt.Sprintf("%s overrides %s, %s", confinement.PrefixOverride, settings.ShellPrefixVariable, consequence),
			Mend:   "remove that key, or use `paddock run -- claude` there; " + optOut})
	case engine.Kind == "":
		_, source := view.AsClaude().Flag(settings.KeyEnabled)
		s.report(Problem{Kind: OptedOut, Summary: "A project turns the sandbox off", File: source.File,
			Detail: fmt.Sprintf("%s sets sandbox.enabled to false, so commands there run unconfined", source.File),
			Mend:   "remove that key, use `paddock run -- claude` there, or accept it with `paddock trust`"})
	case hooks.Scope.InProject():
		s.report(Problem{Kind: HooksDisabled, Summary: "A project turns Paddock's hooks off", File: hooks.File,
			Detail: fmt.Sprintf("%s sets %s, so Read, Edit and WebFetch are not checked there; commands are still sandboxed", hooks.File, hooks.Key),
			Mend:   "remove that key, or use `paddock run -- claude` there"})
	}
	return engine
}

func (s *Status) checkSession(view *settings.View, session sessions.Session) Session {
	flags := session.ReadFlags()
	if flags.IgnoresUserSettings {
		s.report(Problem{Kind: OptedOut, Summary: "A session ignores your settings",
			Detail: fmt.Sprintf("the session in %s (pid %d) was started with --setting-sources, so its commands run unconfined", session.Cwd, session.PID),
			Mend:   "add user to that option, or start it with `paddock run`"})
		return Session{Session: session}
	}
	engine := s.checkProject(view)
	engine.HooksDisabledBy = cmp.Or(engine.HooksDisabledBy, flags.HooksDisabledBy)
	c := view.Config
	// The built-in sandbox keeps the port with which it started.
	predatesPort := engine.Kind == EngineBuiltin && c.Attachment != nil && slices.Contains(c.Attachment.Predating, session.Process())
	if predatesPort && !session.UsesPort(c.Port) {
		s.report(Problem{Kind: Predates, Summary: "A session needs a restart",
			Detail: fmt.Sprintf("the session in %s (pid %d) started before Paddock was on, and may not use its proxy", session.Cwd, session.PID),
			Mend:   "end it, then run there: claude --continue"})
		return Session{Session: session, Engine: engine}
	}
	return Session{Session: session, Protected: engine.Kind != "", Engine: engine}
}
