package window

import (
	"runtime"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/layout"

	"paddock/ui/model"
)

type preferencesPage struct {
	*window
	content        fyne.CanvasObject
	atLogin, quiet *check
}

func newPreferencesPage(w *window) page {
	p := &preferencesPage{window: w}
	option := func(label string, verb model.Verb) *check {
		return newCheck(label, func(on bool) { w.act(model.Action{Verb: verb, On: on}) })
	}
	explained := func(box *check, text string) fyne.CanvasObject {
		return tight(box, across([]float32{20, -1}, layout.NewSpacer(), remark(text)))
	}
	p.atLogin, p.quiet = option(model.T("Start at login"), model.StartAtLogin), option(model.T("Quiet mode"), model.Quiet)
	control := "Ctrl+"
	if runtime.GOOS == "darwin" {
		control = "Cmd+"
	}
	p.content = rows(
		heading(model.T("Settings"), newLine(model.T("The theme and the language follow your system."), quiet)),
		card(rows(
			explained(p.atLogin, model.T("While Paddock is not running, commands stay sandboxed, and whatever needs your answer is denied.")),
			explained(p.quiet, model.T("Prompts go to the tray only, with no notification. One that you do not answer is denied after 30 seconds.")))),
		titled(model.T("Keyboard"), facts(
			control+"1, 2, 3…", model.T("Go to a page"),
			"Tab, Shift+Tab", model.T("Move between controls"),
			"Space", model.T("Press a button, tick a box, or pick the row that the arrow keys are on"),
			control+"Z", model.T("Undo the last edit"),
			"Esc", model.T("Cancel a dialog, or leave a text box"),
			control+"W", model.T("Close the window. Paddock stays in the tray."))))
	return p
}

func (p *preferencesPage) view() fyne.CanvasObject { return p.content }

func (p *preferencesPage) update(change) {
	if now := p.state.Preferences; now != nil {
		p.atLogin.show(now.AtLogin, true)
		p.quiet.show(now.Quiet, true)
	}
}
