package model

import (
	"slices"
	"strings"
	"time"

	"paddock/engine/approval"
	"paddock/engine/attach"
	"paddock/engine/plaintext"
)

const (
	// maxPromptNotes is how many prompts get a notification each. One summary stands for the rest.
	maxPromptNotes = 3
	// problemDelay keeps a write in progress from being announced as a fault.
	problemDelay = time.Second
)

// Note is a notification.
type Note struct {
	Key         string // tells one Note from another
	Title, Body string
	Look        Look
	Buttons     []Button
	Until       time.Time     // zero leaves it to the desktop
	Delay       time.Duration // how long it must stand before it is shown
}

// Button is a choice on a Note.
type Button struct {
	Label  string
	Action Action
}

// Notes lists the notifications that the state calls for. Each is shown once,
// and withdrawn when it leaves the list.
func (s State) Notes() []Note {
	var notes []Note
	for _, p := range s.Prompts {
		switch {
		case p.Missed && !p.Lost, s.preferences().Quiet:
		case len(notes) < maxPromptNotes:
			notes = append(notes, promptNote(p))
		case len(notes) == maxPromptNotes:
			notes = append(notes, Note{Key: "more", Look: LookWaiting,
				Title: T("More prompts are waiting"), Body: T("Answer them in Paddock's tray menu, or see: paddock pending")})
		}
	}
	for _, p := range s.Status.Problems {
		note := Note{Key: string(p.Kind) + p.File, Title: Known(p.Summary), Body: plaintext.Block(Known(p.Detail + "\n" + p.Mend)), Look: LookBroken, Delay: problemDelay}
		if mend, ok := MendFor(p); ok {
			note.Buttons = []Button{mend}
		}
		if !slices.ContainsFunc(notes, func(n Note) bool { return n.Key == note.Key }) {
			notes = append(notes, note)
		}
	}
	return notes
}

func promptNote(p approval.Prompt) Note {
	button := func(label string, answer approval.Answer) Button {
		return Button{label, Action{Verb: Answer, Target: p.ID, Answer: answer}}
	}
	note := Note{
		Key: p.ID, Title: Question(p), Body: Request(p), Look: LookWaiting,
		Buttons: []Button{button(T("Always allow"), approval.Always), button(T("Allow once"), approval.Once), button(T("Deny"), approval.Deny)},
	}
	if p.CommandID != "" {
		// One click never opens a protected path for good: that is in the tray and the window.
		note.Buttons[0] = Button{T("Review"), Action{Verb: OpenWindow, Target: PageNetwork}}
		if changes := listChangedLines(p, maxNoteDiffLines); len(changes) > 0 {
			note.Body += "\n" + strings.Join(changes, "\n")
		}
	}
	if !p.Lost {
		note.Until = p.Deadline
	}
	return note
}

// MendFor is the button that mends a problem, if there is one.
func MendFor(p attach.Problem) (Button, bool) {
	switch {
	case p.Kind == attach.Detached || p.Kind == attach.ServiceDown || p.Kind == attach.PortTaken:
		return Button{T("Turn on again"), Action{Verb: TurnOn}}, true
	case p.File != "":
		return Button{T("Open the file"), Action{Verb: OpenFile, Target: p.File}}, true
	}
	return Button{}, false
}

// AutoAllowOffer follows the first turning on.
func AutoAllowOffer() Note {
	return Note{
		Title: T("Paddock is on"), Look: LookOn, Until: time.Now().Add(time.Minute),
		Body: T("Commands now run in a sandbox. Let them run without asking each time? You can change this under Modes."),
		Buttons: []Button{
			{T("Auto-allow"), Action{Verb: AutoAllow, On: true}},
			{T("Keep asking"), Action{Verb: AutoAllow}},
		},
	}
}

// NoTray says that the icon has nowhere to show.
func NoTray() Note {
	return Note{
		Title: T("This desktop has no tray"), Look: LookBroken,
		Body:    T("Paddock is running and will still notify you. On GNOME, add the AppIndicator extension to see its icon."),
		Buttons: []Button{{T("Open window"), Action{Verb: OpenWindow}}},
	}
}

// Failure reports an action that did not work.
func Failure(err error) Note {
	return Note{Title: T("Paddock could not do that"), Body: plaintext.Block(err.Error()), Look: LookBroken, Until: time.Now().Add(30 * time.Second)}
}

// wrap breaks text into lines for a menu, which cannot wrap.
func wrap(text string, width int) []string {
	var lines []string
	for paragraph := range strings.Lines(plaintext.Block(text)) {
		line := ""
		for word := range strings.FieldsSeq(paragraph) {
			if line != "" && len(line)+len(word) >= width {
				lines, line = append(lines, line), ""
			}
			line = strings.TrimPrefix(line+" "+plaintext.Tail(word, 2*width), " ")
		}
		lines = append(lines, line)
	}
	return lines
}
