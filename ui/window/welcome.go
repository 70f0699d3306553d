package window

import (
	"context"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"paddock/engine/transcripts"
	"paddock/ui/model"
)

// welcome says what turning on will change, what doctor found and what is on disk.
type welcome struct {
	*window
	content           fyne.CanvasObject
	autoAllow         *check
	turnOn            *button
	changes           *fyne.Container
	previewing, sizes errand
}

func newWelcome(w *window, skip func()) *welcome {
	p := &welcome{window: w, changes: container.NewStack(), turnOn: newButton(model.T("Turn on Paddock"), nil).as(widget.HighImportance)}
	p.autoAllow = newCheck(model.T("Run sandboxed commands without asking"), func(bool) { p.preview() })
	p.autoAllow.show(w.state.Status.AutoAllow.On, !w.state.Status.AutoAllow.Locked)
	doctor, stored := newHealth(w), newLine(model.T("Measuring…"), large)
	disk := titled(model.T("Plaintext on disk"),
		tight(stored, remark(model.T("Claude Code keeps what it read, secrets included."))),
		newButton(model.T("Review"), func() { w.open("transcripts") }))
	intro := remark(model.T("Commands run in a sandbox, and reach a new host only when you allow it. Your hooks and MCP servers stay outside."))
	p.content = above(heading(model.T("Welcome to Paddock"), intro), below(
		columns([]float32{-3, -2}, p.changes, below(doctor.content, disk)),
		inset(4, 0, spread(p.autoAllow, newButton(model.T("Not now"), skip), p.turnOn))))

	p.preview()
	doctor.check()
	fetch(w, &p.sizes, w.backend.Inventory, func(inv *transcripts.Inventory, err error) {
		if err != nil {
			stored.set(err.Error())
		} else {
			stored.set(model.Stored(inv.Bytes, len(inv.Sessions)))
		}
	})
	return p
}

func (p *welcome) preview() {
	autoAllow := p.autoAllow.Checked
	p.turnOn.Disable()
	get := func(context.Context) (model.Proposal, error) { return p.backend.ProposeOn(autoAllow) }
	fetch(p.window, &p.previewing, get, func(proposal model.Proposal, err error) {
		if err != nil {
			replace(p.changes, titled(model.T("Paddock cannot turn on yet"), scrolled(explanation(err)), newButton(model.T("Check again"), p.preview)))
			return
		}
		replace(p.changes, titled(model.T("What changes in %s", p.path(proposal.File)), newDiff(proposal.Diff, welcomeColumns)))
		p.turnOn.OnTapped = func() { p.do(proposal.Apply) }
		p.turnOn.Enable()
	})
}
