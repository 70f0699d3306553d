package window

import (
	"context"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"paddock/engine/plaintext"
	"paddock/ui/model"
)

// settingsList is one list of the settings, in the window's words.
type settingsList struct{ key, title, purpose, example string }

func settingsLists() []settingsList {
	return []settingsList{
		{model.ListWritable, model.T("Writable paths"), model.T("Commands may write in the project and here. All else is read-only or hidden."), "~/.cache/pip"},
		{model.ListReadOnly, model.T("Read-only paths"), model.T("Commands may not write here, nor to git hooks and the like in the project."), "~/code/shop/deploy"},
		{model.ListHidden, model.T("Hidden paths"), model.T("Commands may not read these."), "~/.aws"},
		{model.ListReadable, model.T("Readable paths"), model.T("Commands may read all that is not hidden, and these even inside a hidden path."), "~/.aws/config"},
		{model.ListExcluded, model.T("Excluded commands"), model.T("These run outside the sandbox, with all your access."), "docker *"},
		{model.ListAllow, model.T("Allow rules"), model.T("Claude Code makes these tool calls without asking."), "Bash(npm run test *)"},
		{model.ListAsk, model.T("Ask rules"), model.T("Claude Code always asks before these tool calls."), "Bash(git push *)"},
		{model.ListDeny, model.T("Deny rules"), model.T("Claude Code refuses these tool calls, whatever else allows them."), "Read(./.env)"},
	}
}

// sandboxPage shows the merged settings for a project, and edits the user's own.
type sandboxPage struct {
	*window
	content            fyne.CanvasObject
	project            string // empty for none
	pick               *button
	autoAllow, retry   *check
	hideHome           *check
	explainer          *explainer
	untrusted          *fyne.Container
	lists              *list[settingsList]
	chosen             settingsList
	purpose            *line
	entries            *table[model.Entry]
	addition           *entry
	add                *button
	inForce            model.InForce
	err                error
	loading, searching errand
}

func newSandboxPage(w *window) page {
	p := &sandboxPage{window: w, untrusted: container.NewStack(), purpose: newLine("", quiet), addition: newEntry("")}
	p.pick = newButton(model.T("Choose a project…"), p.pickProject)
	p.explainer = newExplainer(w, &p.project)
	p.autoAllow, p.retry = p.newMode(model.AutoAllow), p.newMode(model.AllowUnsandboxed)
	p.hideHome = p.newMode(model.HideHome)
	p.hideHome.Text = model.T("Hide all of the home directory but the project and toolchains")
	p.lists = newList(func() (fyne.CanvasObject, func(settingsList)) {
		title, count := newLine(""), newLine("", quiet, trailing)
		return inset(4, gap, across([]float32{-1, 36}, title, count)), func(l settingsList) {
			title.set(l.title)
			count.set(peak(len(p.inForce.Lists[l.key])))
		}
	})
	p.lists.HideSeparators, p.lists.items = true, settingsLists()
	p.lists.onPick(func(l settingsList) { p.chosen = l; p.showList() })
	type item = model.Entry
	p.entries = newTable(
		column[item]{title: model.T("Entry"), width: -1, text: func(e item) string { return joined(w.path(e.Text), model.Known(e.Why)) }},
		column[item]{title: model.T("Holds for"), width: 90, text: func(e item) string { return e.Reach.String() }, options: styled(quiet)},
		column[item]{title: model.T("Set by"), width: 96, text: func(e item) string { return model.Scope(e.Source.Scope) }, options: styled(quiet)},
		column[item]{width: 80, text: func(e item) string { return labelIf(e.Removable, model.T("Remove")) }, action: p.remove},
	)
	p.entries.list.onOpen(func(e item) {
		reach := [...]string{model.T("A plain claude with its sandbox on, and paddock run"), model.T("Only a plain claude with its sandbox on"), model.T("Only paddock run")}
		w.openSheet(p.chosen.title, wideSheet, facts(model.T("Entry"), e.Text, model.T("Why"), model.Known(e.Why), model.T("Holds for"), reach[e.Reach],
			model.T("File"), w.path(e.Source.File), model.T("Key"), e.Source.Key), model.T("Close"))
	})
	p.add = newButton(model.T("Add"), p.append)
	p.addition.OnSubmitted = func(string) { p.append() }
	editor := columns([]float32{200, 1, -1}, p.lists, newFill(colorSidebar, 0), above(p.purpose, below(p.entries.Container, spread(p.addition, p.add))))
	subtitle := newLine(model.T("What is in force, from every settings file. Edits go to your own."), quiet)
	p.content = above(
		rows(heading(model.T("Sandbox"), subtitle, p.pick), p.untrusted, p.explainer.content, card(tight(p.autoAllow, p.retry, p.hideHome))),
		card(editor))
	p.untrusted.Hide()
	p.lists.Select(0)
	return p
}

func (p *sandboxPage) newMode(verb model.Verb) *check {
	var box *check
	box = newCheck("", func(on bool) {
		what := model.T("Turned off: %s", box.Text)
		if on {
			what = model.T("Turned on: %s", box.Text)
		}
		p.edit(what, func() (model.Undo, error) {
			return func() error { return p.backend.Do(model.Action{Verb: verb, On: !on}) }, p.backend.Do(model.Action{Verb: verb, On: on})
		})
	})
	return box
}

func (p *sandboxPage) view() fyne.CanvasObject { return p.content }

func (p *sandboxPage) openPart(string) {
	p.lists.Select(slices.IndexFunc(p.lists.items, func(l settingsList) bool { return l.key == model.ListExcluded }))
}

func (p *sandboxPage) update(c change) {
	if c == trafficChanged {
		return
	}
	for i, mode := range p.state.Modes() {
		box := []*check{p.autoAllow, p.retry}[i]
		box.Text = mode.Label
		box.show(mode.Checked, !mode.Disabled)
	}
	if now := p.state.Preferences; now != nil {
		p.hideHome.show(now.HideHome, true)
	}
	project := p.project
	get := func(context.Context) (model.InForce, error) { return p.backend.InForce(project) }
	fetch(p.window, &p.loading, get, func(inForce model.InForce, err error) {
		p.inForce, p.err = inForce, err
		n := len(inForce.Untrusted)
		replace(p.untrusted, bar(colorWarning, newLine(model.N(n, "This project's settings widen %d thing, which Paddock ignores until you accept it.",
			"This project's settings widen %d things, which Paddock ignores until you accept them.")), newButton(model.T("Review…"), p.reviewTrust)))
		setVisible(p.untrusted, n > 0)
		p.showList()
		p.explainer.explain()
		p.content.Refresh()
	})
}

func (p *sandboxPage) showList() {
	if p.purpose.color = colorQuiet; p.inForce.Problem == nil {
		p.purpose.set(p.chosen.purpose)
	} else {
		p.purpose.color = colorBad
		p.purpose.set(p.shortened(p.inForce.Problem.Error()))
	}
	p.entries.filler(model.T("This list is empty"), "")(p.inForce.Lists[p.chosen.key], p.err)
	locked := p.inForce.Locked[p.chosen.key]
	if p.addition.SetPlaceHolder(model.T("For example: %s", p.chosen.example)); locked {
		p.addition.SetPlaceHolder(model.T("Locked by your organisation"))
	}
	setEnabled(p.addition, !locked)
	setEnabled(p.add, !locked)
}

func (p *sandboxPage) append() {
	key, text := p.chosen.key, strings.TrimSpace(p.addition.Text)
	if text != "" {
		p.edit(model.T("Added %s", text), func() (model.Undo, error) { return p.backend.AddEntry(key, text) }, func() { p.addition.SetText("") })
	}
}

func (p *sandboxPage) remove(r model.Entry) {
	key := p.chosen.key
	p.edit(model.T("Removed %s", r.Text), func() (model.Undo, error) { return p.backend.RemoveEntry(key, r.Text) })
}

func (p *sandboxPage) reviewTrust() {
	inForce, text := p.inForce, ""
	for _, widened := range inForce.Untrusted {
		text += "+ " + plaintext.Line(widened) + "\n"
	}
	var s *sheet
	accept := newButton(model.T("Accept"), func() { s.close(); p.act(inForce.Trust) }).as(widget.HighImportance)
	s = p.openSheet(model.T("Accept what this project widens?"), wideSheet, atLeast(0, 240, titled(p.path(p.project), newDiff(text, sheetColumns))), model.T("Cancel"), accept)
}

func (p *sandboxPage) pickProject() {
	var s *sheet
	name := func(project string) string {
		if project == "" {
			return model.T("No project")
		}
		return p.path(project)
	}
	choose := func(project string) {
		s.close()
		p.project = project
		p.pick.SetText(name(""))
		if project != "" {
			p.pick.SetText(model.T("Project") + ": " + model.Project(project))
		}
		p.update(settingsChanged)
	}
	projects := newTable(column[string]{width: -1, text: name, options: styled(keepEnd)})
	projects.set([]string{""})
	projects.list.onPick(choose)
	s = p.openSheet(model.T("Show the settings for"), narrowSheet, atLeast(0, 260, card(projects.Container)), model.T("Cancel"))
	fetch(p.window, &p.searching, p.backend.Projects, func(known []string, _ error) { projects.set(append([]string{""}, known...)) })
}
