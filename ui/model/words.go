// Package model turns Paddock's state into words and menus, with no toolkit.
package model

import (
	"path/filepath"
	"strconv"

	"golang.org/x/net/publicsuffix"

	"paddock/engine/approval"
	"paddock/engine/attach"
	"paddock/engine/plaintext"
	"paddock/engine/policy"
)

// Outside says what the toggle does not cover.
const Outside = "hooks, MCP servers and excluded commands; `paddock run -- claude` confines those too"

// Headline says the state in one sentence.
func Headline(s attach.Status) string {
	switch {
	case s.State == attach.StateBroken:
		return T("Paddock is broken and needs your attention.")
	case s.State == attach.StateOn:
		return T("Paddock is on: Claude Code's commands run sandboxed, behind its proxy.")
	case s.Sandbox:
		return T("Paddock is off: Claude Code's own sandbox filters its commands.")
	}
	return T("Paddock is off: Claude Code's commands run unconfined.")
}

// Modes describes how commands are approved.
func Modes(s attach.Status) string {
	text := "ask before they run"
	if s.AutoAllow.On {
		text = "run without asking"
	}
	if s.AllowUnsandboxed.On {
		return text + ", and may retry outside the sandbox"
	}
	return text
}

// Protection says how a session is confined.
func Protection(s attach.Session) string {
	switch {
	case s.Wrapped:
		return "wholly inside the sandbox"
	case s.Protected:
		return "its commands run in " + DescribeEngine(s.Engine)
	}
	return "not confined by Paddock"
}

// DescribeEngine says which sandbox confines commands, and why.
func DescribeEngine(engine attach.Engine) string {
	text := "none in this project"
	switch engine.Kind {
	case attach.EnginePaddock:
		text = "Paddock's session sandbox"
	case attach.EngineBuiltin:
		text = "Claude Code's own sandbox, with Paddock as its proxy: " + engine.Reason
	}
	if engine.HooksDisabledBy != "" {
		text += "; " + engine.HooksDisabledBy + " turns hooks off, so Read, Edit and WebFetch are not checked"
	}
	return text
}

// Host shortens a long name from the left, and never into the part that says who owns it.
func Host(dst policy.Destination) string {
	const width = 44
	domain, _ := publicsuffix.EffectiveTLDPlusOne(dst.Host)
	if len(dst.Host) <= max(width, len(domain)+2) {
		return dst.Pattern().String()
	}
	text := plaintext.Tail(dst.Host, max(width, len(domain)+2))
	if dst.Pattern() == dst.Exactly() {
		text += ":" + strconv.Itoa(int(dst.Port))
	}
	return text
}

// Project is a project's short name.
func Project(path string) string {
	if path == "" {
		return T("an unknown project")
	}
	return plaintext.Tail(plaintext.Line(filepath.Base(path)), 40)
}

// Request says who wants what.
func Request(p approval.Prompt) string {
	if p.Lost {
		return T("Another program saved settings.json without %s, which you had just allowed.", Host(p.Destination))
	}
	text := T("A command in %s wants to reach %s.", Project(p.Project), Host(p.Destination))
	if p.Kind == approval.PathPrompt {
		text = describeWrites(p)
	}
	if p.Warning != "" {
		text += "\n" + T("Careful: %s", Known(p.Warning))
	}
	if p.Command != "" {
		text += "\n$ " + head(plaintext.Line(p.Command), 120)
	}
	return text
}

func head(s string, width int) string {
	if runes := []rune(s); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return s
}
