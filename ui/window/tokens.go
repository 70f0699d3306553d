package window

import (
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"paddock/ui/model"
)

// tokensTab lists the tokens in the keychain. It never reads their values.
type tokensTab struct {
	*window
	content fyne.CanvasObject
	tokens  *table[model.Token]
	loading errand
}

func newTokens(w *window) page {
	p := &tokensTab{window: w}
	p.tokens = newTable(
		column[model.Token]{title: model.T("Variable"), width: -2, text: func(t model.Token) string { return t.Name }},
		column[model.Token]{title: model.T("Sent only to"), width: -3, text: func(t model.Token) string { return t.Hosts }, options: styled(keepEnd)},
		column[model.Token]{title: model.T("Added"), width: 96, text: func(t model.Token) string { return model.Ago(t.Added) }, options: styled(quiet)},
		column[model.Token]{width: 88, text: func(model.Token) string { return model.T("Remove…") }, action: p.remove},
	)
	purpose := remark(model.T("A sandboxed command sees only a placeholder. The proxy adds the real token, from your keychain, on the way out."))
	p.content = card(above(spread(purpose, newButton(model.T("Add a token…"), p.add)), p.tokens.Container))
	return p
}

func (p *tokensTab) view() fyne.CanvasObject { return p.content }

func (p *tokensTab) update(c change) {
	if c == shown || c == settingsChanged {
		fetch(p.window, &p.loading, p.backend.StoredTokens, p.tokens.filler(model.T("No tokens"), model.T("Add one, and an agent can use it without ever reading it.")))
	}
}

func (p *tokensTab) remove(token model.Token) {
	p.confirm(model.T("Remove %s?", token.Name), prose(model.T("It is deleted from your keychain. This cannot be undone.")), model.T("Remove"), func() {
		p.do(func() error { return p.backend.RemoveToken(token.Name) })
	})
}

func (p *tokensTab) add() {
	name, hosts, value := newEntry("GITHUB_TOKEN"), newEntry("api.github.com"), newEntry("")
	value.Password = true
	var s *sheet
	store := newButton(model.T("Store"), func() {
		name, hosts, value := strings.TrimSpace(name.Text), hosts.Text, value.Text
		p.do(func() error { return p.backend.StoreToken(name, hosts, value) }, s.close)
	}).as(widget.HighImportance)
	value.OnSubmitted = func(string) { store.OnTapped() }
	field := func(label string, box *entry) fyne.CanvasObject {
		return across([]float32{100, -1}, newLine(label), box)
	}
	body := rows(field(model.T("Variable"), name), field(model.T("Sent only to"), hosts), field(model.T("Token"), value))
	s = p.openSheet(model.T("Add a token"), narrowSheet, body, model.T("Cancel"), store)
	p.Canvas().Focus(name)
}
