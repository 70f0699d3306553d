package model

import (
	"slices"
	"strings"

	"paddock/engine/approval"
	"paddock/engine/attach"
	"paddock/engine/scratch"
)

// Prompts past these counts move to a submenu, then to the window and `paddock pending`.
const (
	promptsInMenu    = 6
	promptsInSubmenu = 100
)

// State is what the tray and the notifications show.
type State struct {
	Status  attach.Status
	Prompts []approval.Prompt
	// Storage reads like "1.2 GB in 340 sessions". It is empty until measured.
	Storage    string
	Workspaces []scratch.Info
	// Preferences is nil until read.
	Preferences *Preferences
	// NewSecrets counts those announced since the user last looked.
	NewSecrets int
	// Muted is set when the desktop shows no notifications.
	Muted bool
	// Failure is why the last click did not work, if it did not.
	Failure string
}

// Look is which icon the tray shows.
type Look string

// Each Look has its own shape, as well as its own colour.
const (
	LookOn      Look = "on"
	LookOff     Look = "off"
	LookWaiting Look = "waiting"
	LookBroken  Look = "broken"
)

// Look puts a waiting connection first, since it has only seconds.
func (s State) Look() Look {
	if slices.ContainsFunc(s.Prompts, func(p approval.Prompt) bool { return !p.Missed }) {
		return LookWaiting
	}
	return Look(s.Status.State)
}

// Tooltip says in words what the icon shows.
func (s State) Tooltip() string {
	if s.Look() == LookWaiting {
		return T("Paddock is waiting for your answer.")
	}
	return Headline(s.Status)
}

// Item is a menu entry. The zero Item is a separator.
type Item struct {
	Label              string
	Action             Action
	Checkable, Checked bool
	Disabled           bool
	Children           []Item
}

// Menu lays out the tray's menu.
func (s State) Menu() []Item {
	items := []Item{s.Toggle()}
	for _, problem := range s.Status.Problems {
		items = append(items, problemItem(problem))
	}
	for _, untrusted := range s.Status.Untrusted {
		items = append(items, trustItem(untrusted))
	}
	if s.Failure != "" {
		items = append(items, problemItem(attach.Problem{Summary: T("That did not work"), Detail: s.Failure}))
	}
	items = append(items, Item{Label: T("Modes"), Children: append(s.Modes(), Item{}, s.excludedItem())}, Item{})
	items = append(items, s.promptItems()...)
	items = append(items, s.listPortItems()...)
	items = append(append(items, Item{}), s.transcriptItems()...)
	items = append(items, s.workspaceItems()...)
	if s.preferences().NoSandbox {
		items = append([]Item{{Label: T("The sandbox needs WSL2"), Disabled: true}, {}}, s.transcriptItems()...)
	}
	return append(items, Item{}, s.optionsItem(),
		Item{Label: T("Open window"), Action: Action{Verb: OpenWindow}},
		Item{Label: T("Quit"), Action: Action{Verb: Quit}},
	)
}

// Modes are the two switches on how commands are approved.
func (s State) Modes() []Item {
	return []Item{
		modeItem(T("Run sandboxed commands without asking"), AutoAllow, s.Status.AutoAllow),
		modeItem(T("Let a failed command retry unsandboxed"), AllowUnsandboxed, s.Status.AllowUnsandboxed),
	}
}

// Toggle is the switch for the sandbox.
func (s State) Toggle() Item {
	switch {
	case s.Status.Wanted || s.Status.State == attach.StateOn:
		return Item{Label: T("Sandbox"), Action: Action{Verb: TurnOff}, Checkable: true, Checked: true}
	case s.Status.Locked != "":
		return Item{Label: T("Sandbox (locked by other settings)"), Action: Action{Verb: TurnOn}, Checkable: true}
	}
	return Item{Label: T("Sandbox"), Action: Action{Verb: TurnOn}, Checkable: true}
}

func modeItem(label string, verb Verb, mode attach.Mode) Item {
	if mode.Locked {
		label = T("%s (locked by your organisation)", label)
	}
	return Item{Label: label, Action: Action{Verb: verb, On: !mode.On}, Checkable: true, Checked: mode.On, Disabled: mode.Locked}
}

func problemItem(p attach.Problem) Item {
	item := Item{Label: "⚠ " + Known(p.Summary)}
	for _, line := range wrap(Known(p.Detail+"\n"+p.Mend), 70) {
		item.Children = append(item.Children, Item{Label: line, Disabled: true})
	}
	if mend, ok := MendFor(p); ok {
		item.Children = append(item.Children, Item{}, Item{Label: mend.Label, Action: mend.Action})
	}
	return item
}

func trustItem(u attach.Untrusted) Item {
	const maxLines = 20
	item := Item{Label: T("Review what %s widens", Project(u.Cwd))}
	lines := wrap(strings.Join(u.Entries, "\n"), 70)
	for _, line := range lines[:min(len(lines), maxLines)] {
		item.Children = append(item.Children, Item{Label: line, Disabled: true})
	}
	accept := Item{Label: T("Trust these"), Action: Action{Verb: Trust, Target: u.Cwd, Digest: u.Digest}}
	if len(lines) > maxLines || slices.ContainsFunc(u.Entries, func(e string) bool { return len(e) > 140 }) {
		accept = Item{Label: T("There is more than fits here: run `paddock trust` in the project"), Disabled: true}
	}
	item.Children = append(item.Children, Item{}, accept)
	return item
}

func (s State) promptItems() []Item {
	var items []Item
	if s.Muted {
		items = append(items, Item{Label: T("This desktop shows no notifications: answer here"), Disabled: true})
	}
	if len(s.Prompts) == 0 {
		return append(items, Item{Label: T("No prompts"), Disabled: true})
	}
	var all []Item
	for _, p := range s.PromptsInOrder() {
		label := T("Waiting: %s (%s)", Subject(p), Project(p.Project))
		if p.Missed {
			label = T("Missed: %s (%s)", Subject(p), Project(p.Project))
		}
		all = append(all, Item{Label: label, Children: append(listWriteDetails(p), Answers(p)...)})
	}
	if len(all) <= promptsInMenu+1 {
		return append(items, all...)
	}
	more := Item{Label: T("%d more", len(all)-promptsInMenu), Children: all[promptsInMenu:]}
	if len(more.Children) > promptsInSubmenu {
		more.Children = append(more.Children[:promptsInSubmenu], Item{Label: T("See the rest with: paddock pending"), Disabled: true})
	}
	return append(append(items, all[:promptsInMenu]...), more)
}

// PromptsInOrder has waiting prompts oldest first, so that a newcomer moves none
// of them, and then missed ones, newest first.
func (s State) PromptsInOrder() []approval.Prompt {
	var waiting, missed []approval.Prompt
	for _, p := range s.Prompts {
		if p.Missed {
			missed = append(missed, p)
		} else {
			waiting = append(waiting, p)
		}
	}
	slices.Reverse(missed)
	return append(waiting, missed...)
}

// Answers are all the ways to answer a prompt.
func Answers(p approval.Prompt) []Item {
	choice := func(label string, answer approval.Answer) Item {
		return Item{Label: label, Action: Action{Verb: Answer, Target: p.ID, Answer: answer}, Disabled: answer == approval.ForProject && p.Project == ""}
	}
	if p.Kind == approval.PathPrompt {
		return listWriteAnswers(p, choice)
	}
	return []Item{
		choice(T("Always allow %s", Host(p.Destination)), approval.Always),
		choice(T("Allow for this project"), approval.ForProject),
		choice(T("Allow for an hour"), approval.ForAWhile),
		choice(T("Allow once"), approval.Once),
		{},
		choice(T("Deny"), approval.Deny),
		choice(T("Always deny"), approval.AlwaysDeny),
	}
}
