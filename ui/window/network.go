package window

import (
	"cmp"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"paddock/engine/approval"
	"paddock/ui/model"
)

// promptsInView is how many prompts show before their list scrolls.
const promptsInView = 3

type networkPage struct {
	*window
	*tabs
	content    fyne.CanvasObject
	prompts    *list[approval.Prompt]
	promptCard *fyne.Container
	ticking    bool
	moved      time.Time // when a prompt last took another's place
}

func newNetworkPage(w *window) page {
	p := &networkPage{window: w, promptCard: container.NewStack(), tabs: newTabs(
		tab{title: model.T("Activity"), build: func() page { return newActivity(w) }},
		tab{name: "rules", title: model.T("Rules"), build: func() page { return newRules(w) }},
		tab{name: "tokens", title: model.T("Tokens"), build: func() page { return newTokens(w) }},
	)}
	p.prompts = newList(p.newPromptRow)
	p.prompts.OnSelected = p.prompts.Unselect
	subtitle := newLine(model.T("A sandboxed command reaches only the hosts that you allow."), quiet)
	p.content = above(heading(model.T("Network"), subtitle, p.Container), above(p.promptCard, p.tabs.stage))
	return p
}

func (p *networkPage) view() fyne.CanvasObject { return p.content }

func (p *networkPage) update(c change) {
	if c == shown || c == stateChanged {
		p.showPrompts()
	}
	p.tabs.update(c)
}

func (p *networkPage) showPrompts() {
	prompts := p.state.PromptsInOrder()
	for i, before := range p.prompts.items[:min(len(prompts), len(p.prompts.items))] {
		if before.ID != prompts[i].ID {
			p.moved = time.Now()
		}
	}
	p.prompts.items = prompts
	rowHeight := p.prompts.CreateItem().MinSize().Height + 4
	replace(p.promptCard, card(atLeast(0, rowHeight*float32(min(len(prompts), promptsInView))-4, p.prompts)))
	setVisible(p.promptCard, len(prompts) > 0)
	p.content.Refresh()
	p.tick()
}

// tick runs the countdowns, and only while there is one in view.
func (p *networkPage) tick() {
	if p.ticking || p.current.page != p || !slices.ContainsFunc(p.prompts.items, func(p approval.Prompt) bool { return !p.Missed }) {
		return
	}
	p.ticking = true
	time.AfterFunc(time.Second, func() {
		p.post(func() { p.ticking = false; p.prompts.Refresh(); p.tick() })
	})
}

func (p *networkPage) newPromptRow() (fyne.CanvasObject, func(approval.Prompt)) {
	var current approval.Prompt
	answer := func(a approval.Answer) func() {
		return func() {
			// The second half of a double click must not answer the prompt that slid into this row.
			if time.Since(p.moved) > model.DoubleClick {
				p.act(model.Action{Verb: model.Answer, Target: current.ID, Answer: a})
			}
		}
	}
	clock, host, asker := newLine("", bold, centred), newLine("", bold, keepEnd), newLine("", quiet, small)
	allowAlways := answer(approval.Always)
	// A change to a protected path is reviewed first.
	primary := newButton(model.T("Always allow"), func() {
		if current.CommandID != "" {
			p.offerAnswers(current)
		} else {
			allowAlways()
		}
	}).as(widget.HighImportance)
	row := across([]float32{58, -1, 0}, clock, tight(host, asker), beside(
		primary,
		newButton(model.T("Allow once"), answer(approval.Once)),
		newButton(model.T("Deny"), answer(approval.Deny)),
		newButton(model.T("More…"), func() { p.offerAnswers(current) })))
	return inset(4, gap, row), func(prompt approval.Prompt) {
		current = prompt
		if clock.color, clock.text = colorQuiet, model.T("Missed"); !prompt.Missed {
			clock.color, clock.text = colorWarning, model.T("%d s", max(0, int(time.Until(prompt.Deadline).Round(time.Second).Seconds())))
		}
		clock.Refresh()
		host.set(prompt.Pattern().String())
		if prompt.Kind == approval.PathPrompt {
			host.set(p.path(cmp.Or(prompt.Grant, prompt.Path)))
		}
		label := model.T("Always allow")
		if prompt.CommandID != "" {
			label = model.T("Review")
		}
		if primary.Text != label {
			primary.SetText(label)
			row.Refresh()
		}
		if asker.color = colorQuiet; prompt.Warning != "" {
			asker.color = colorBad
		}
		asker.set(joined(prompt.Warning, model.Project(prompt.Project), prompt.Command))
	}
}

func (p *networkPage) offerAnswers(prompt approval.Prompt) {
	var s *sheet
	body := rows(prose(model.Request(prompt)))
	answers := body
	var width float32 = narrowSheet
	if prompt.Kind == approval.PathPrompt {
		width = wideSheet
		answers = container.NewGridWithColumns(2)
		body.Add(atLeast(0, 170, card(newDiff(model.Diff(prompt), sheetColumns))))
		body.Add(answers)
	}
	for _, item := range model.Answers(prompt) {
		if item.Label != "" && !item.Disabled {
			answers.Add(newButton(item.Label, func() { s.close(); p.act(item.Action) }))
		}
	}
	s = p.openSheet(model.Question(prompt), width, body, model.T("Cancel"))
}
