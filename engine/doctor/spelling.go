package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"paddock/engine/policy"
	"paddock/engine/settings"
)

// review checks one merged view.
type review struct {
	*settings.View
	findings []Finding
}

// Settings finds what is misspelt or risky in the settings for cwd.
func Settings(store *settings.Store, cwd string) []Finding {
	view, err := store.View(cwd)
	if err != nil {
		return []Finding{outcome("settings", "", Fail, err)}
	}
	r := &review{View: view.AsClaude()}
	r.keys()
	r.domains()
	r.rules()
	r.lookAlikes()
	r.modes()
	r.hooks()
	r.writablePrograms()
	r.sockets()
	r.envFiles()
	r.checkHiddenToolDirs()
	if entries, _ := view.Untrusted(); len(entries) > 0 {
		r.findings = append(r.findings, Finding{Level: Warn, Check: "trust", Mend: "review it with: paddock trust",
			Text: "this project widens what you have not accepted: " + strings.Join(entries[:min(len(entries), 3)], "; ")})
	}
	if len(r.findings) == 0 {
		return []Finding{outcome("settings", "nothing is misspelt or risky", OK, nil)}
	}
	return r.findings
}

// flag warns about an entry. The fix, which may be nil, is offered only for the user's own file.
func (r *review) flag(check string, rule policy.Rule, text, mend string, fix func(*settings.Document) error) {
	f := Finding{Level: Warn, Check: check, Text: text, Mend: mend}
	if i := slices.IndexFunc(r.Files, func(f settings.File) bool { return f.Path == rule.Source.File }); i >= 0 {
		f.Place = r.Files[i].Place(rule.Source.Key, rule.Text)
	}
	if fix != nil && !rule.Source.Scope.InProject() && rule.Source.Scope != policy.Managed {
		f = f.fixedBy(fix)
	}
	r.findings = append(r.findings, f)
}

func (r *review) keys() {
	for _, file := range r.Files {
		for _, unknown := range file.UnknownKeys() {
			at := policy.Rule{Source: policy.Source{Scope: file.Scope, File: file.Path, Key: unknown.Key}}
			if unknown.Meant == "" {
				r.flag("unknown-key", at, unknown.Key+" is not a key that Paddock knows", "it is kept as it is; a newer Claude Code may read it", nil)
				continue
			}
			var fix func(*settings.Document) error
			if unknown.Harmless && file.Raw(unknown.Key) != "" {
				fix = func(doc *settings.Document) error { return doc.Move(unknown.Key, unknown.Meant) }
			}
			r.flag("near-miss", at, unknown.Key+" has no effect", "the key is spelt and nested as "+unknown.Meant, fix)
		}
	}
}

const hostForm = `write a host as a string, such as "example.com"`

func (r *review) domains() {
	for _, rule := range r.DomainRules() {
		if parent, wild := rule.Pattern.Wildcard(); rule.Err == nil && wild && rule.Verdict == policy.Allow && isPublicSuffix(parent) {
			r.flag("wide-wildcard", rule.Rule, fmt.Sprintf("%q allows sites that anyone can register", rule.Text), "list the hosts that you need in its place", nil)
		}
		if strings.HasPrefix(rule.Source.Key, "permissions.") {
			continue
		}
		if rule.Err == nil && rule.Pattern.String() == "*" && !strings.Contains(rule.Text, "*") {
			r.flag("unknown-form", rule.Rule, fmt.Sprintf("%q names no host, so this restriction covers every site", rule.Text), hostForm, nil)
		}
		if rule.Err == nil {
			continue
		}
		if json.Valid([]byte(rule.Text)) {
			r.flag("unknown-form", rule.Rule, fmt.Sprintf("%q names no host, and is skipped", rule.Text), hostForm, nil)
			continue
		}
		mend, meant := "list each address or host on its own", respell(rule.Text)
		var fix func(*settings.Document) error
		if meant != "" {
			mend = fmt.Sprintf("write %q", meant)
		}
		if meant != "" && rule.Source.Key == settings.KeyDeniedDomains {
			fix = func(doc *settings.Document) error {
				return errors.Join(doc.Append(rule.Source.Key, meant), doc.RemoveItem(rule.Source.Key, rule.Text))
			}
		}
		r.flag("matches-nothing", rule.Rule, rule.Err.Error(), mend, fix)
	}
}

func isPublicSuffix(name string) bool {
	_, err := publicsuffix.EffectiveTLDPlusOne(name)
	return err != nil
}

// respell guesses the entry that was meant, or returns "".
func respell(entry string) string {
	entry = strings.TrimSpace(entry)
	if _, err := netip.ParsePrefix(entry); err == nil {
		return ""
	}
	if link, err := url.Parse(entry); err == nil && link.Host != "" {
		entry = link.Host
	}
	if entry, _, _ = strings.Cut(entry, "/"); strings.HasPrefix(entry, ".") {
		entry = "*" + entry
	}
	if pattern, err := policy.ParsePattern(entry); err == nil {
		return pattern.String()
	}
	return ""
}

func (r *review) rules() {
	_, bad := r.Permissions()
	for _, rule := range bad {
		r.flag("matches-nothing", rule.Rule, fmt.Sprintf("the rule %q is skipped", rule.Text), rule.Err.Error(), nil)
	}
	for _, e := range r.List(settings.KeyExcludedCommands) {
		switch program, _, _ := strings.Cut(strings.TrimSuffix(e.Text, ":*"), " "); {
		case !strings.ContainsAny(e.Text, "* "):
			r.flag("matches-nothing", e.Rule, fmt.Sprintf("%q excludes that command only when it has no arguments", e.Text), fmt.Sprintf("for any, write %q", e.Text+" *"), nil)
		case strings.HasPrefix(program, "*"), slices.Contains(strings.Fields("sh bash zsh env sudo python python3 node npx"), program) && strings.HasSuffix(e.Text, "*"):
			r.flag("wide-wildcard", e.Rule, fmt.Sprintf("%q lets any program out of the sandbox", e.Text), "exclude the one command that needs it", nil)
		}
	}
}
