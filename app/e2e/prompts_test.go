package e2e

import (
	"fmt"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

func TestFiftyRetriesRaiseOnePromptWhileAllowedTrafficFlows(t *testing.T) {
	u := newAttachedUser(t)
	held, open := testbed.NewSite(t, "0"), testbed.NewSite(t, "0")
	u.Write(userSettings, everydaySettings)
	serve := u.serve()
	u.OK("paddock", "on")
	curl := u.curl(held.URL("one.test")+"[1-50]", "--parallel", "--parallel-immediate", "--proxytunnel")
	u.awaitPrompt("one.test")
	testbed.Contains(t, u.curl(open.URL("allowed.test")).Wait().Stdout, "hello")
	if n := len(u.prompts()); n != 1 || held.Connections.Load() != 0 {
		t.Errorf("%d prompts, and the held host saw %d connections", n, held.Connections.Load())
	}
	testbed.Contains(t, u.OK("paddock", "allow", "one.test"), "Allowed one.test:"+held.Port)
	if n := strings.Count(curl.Wait().Stdout, "hello from one.test"); n != 50 {
		t.Errorf("%d of 50 held connections went on", n)
	}
	testbed.Contains(t, serve.Output(), "wants to reach one.test", "paddock allow one.test:"+held.Port)
}

func TestEachAnswerReachesAsFarAsItSays(t *testing.T) {
	u := newAttachedUser(t)
	site := testbed.NewSite(t, "80")
	u.OK("paddock", "on")
	port, attached := u.status().Port, u.Read(userSettings)
	asker, sibling, stranger := u.startSession("."), u.startSession("."), u.startSession("~/other")
	for _, c := range []struct {
		host          string
		flags         []string
		also, refused *shellSession
	}{
		{"one.test", []string{"--once"}, asker, sibling},
		{"two.test", []string{"--project"}, sibling, stranger},
		{"three.test", []string{"--for", "1h"}, stranger, nil},
	} {
		fetched := asker.curl(port, site.URL(c.host))
		u.awaitPrompt(c.host)
		u.OK("paddock", append([]string{"allow", c.host}, c.flags...)...)
		testbed.Contains(t, fetched(), "hello")
		testbed.Contains(t, c.also.curl(port, site.URL(c.host))(), "hello")
		if c.refused != nil {
			fetched = c.refused.curl(port, site.URL(c.host))
			u.awaitPrompt(c.host)
			u.OK("paddock", "deny", c.host)
			testbed.Contains(t, fetched(), "you denied it")
			testbed.Contains(t, c.refused.curl(port, site.URL(c.host))(), "you denied it")
		}
	}
	if u.Read(userSettings) != attached || len(u.prompts()) != 0 {
		t.Error("only Always allow may change the settings, and a denial must not prompt again")
	}
}

func TestTemporaryGrantsAndTheirRevocationOutlastAKilledService(t *testing.T) {
	u := newFencedUser(t)
	site := testbed.NewSite(t, "80")
	serve := u.serve()
	kill := func() { testbed.Must(t, serve.Process.Kill()); serve.Wait() }
	for _, host := range []string{"one.test", "two.test", "three.test"} {
		u.OK("paddock", "allow", host, "--for", "1h")
	}
	u.OK("paddock", "revoke", "two.test")
	kill()
	testbed.Contains(t, u.OK("paddock", "grants"), "one.test", "three.test")
	u.OK("paddock", "revoke", "three.test")

	serve = u.serve()
	testbed.Contains(t, u.OK("paddock", "run", "--", "curl", "-sS", site.URL("one.test")), "hello")
	for _, host := range []string{"two.test", "three.test"} {
		fetch := u.Start("paddock", "run", "--", "curl", "-sS", site.URL(host))
		u.awaitPrompt(host)
		u.OK("paddock", "deny", host)
		testbed.Contains(t, fetch.Wait().Stdout, "you denied it")
	}

	kill()
	u.Write("~/.local/state/paddock/grants.json", "{")
	serve = u.serve()
	testbed.Eventually(t, "the reason", func() bool { return strings.Contains(serve.Output(), "cannot read the temporary grants") })
	if len(u.grants()) != 0 {
		t.Error(u.grants())
	}
}

func TestAProjectNarrowsAtOnceAndWidensOnlyWhenTrusted(t *testing.T) {
	u := newAttachedUser(t)
	site := testbed.NewSite(t, "80")
	u.Write(userSettings, `{"permissions":{"allow":["WebFetch(domain:allowed.test)","WebFetch(domain:denied.test)"]}}`)
	project := `{"sandbox":{"network":{"allowedDomains":[%s],"deniedDomains":["denied.test"]}}}`
	u.Write(".claude/settings.json", fmt.Sprintf(project, `"one.test"`))
	u.OK("paddock", "on")
	testbed.Contains(t, u.curl(site.URL("denied.test")).Wait().Stdout, "hello")
	port, session, stranger := u.status().Port, u.startSession("."), u.startSession("~/other")
	testbed.Contains(t, session.curl(port, site.URL("denied.test"))(), "denied by", u.Path(".claude/settings.json"))
	testbed.Contains(t, u.curl(site.URL("denied.test")).Wait().Stdout, "denied by")
	testbed.Contains(t, stranger.curl(port, site.URL("denied.test"))(), "hello")

	fetched := session.curl(port, site.URL("one.test"))
	u.awaitPrompt("one.test")
	u.fails("--yes", "trust")
	testbed.Contains(t, u.OK("paddock", "trust", "--yes"), "allowedDomains: one.test")
	testbed.Contains(t, fetched(), "hello")

	u.Write(".claude/settings.json", fmt.Sprintf(project, `"one.test","two.test"`))
	session.curl(port, site.URL("two.test"))
	u.awaitPrompt("two.test")
	stranger.curl(port, site.URL("one.test"))
	u.awaitPrompt("one.test")
}

func TestEditingTheSettingsOpensOnlyThatHeldHost(t *testing.T) {
	u := newAttachedUser(t)
	site := testbed.NewSite(t, "80")
	u.Write(userSettings, everydaySettings)
	u.OK("paddock", "on")
	one, two := u.curl(site.URL("one.test")), u.curl(site.URL("two.test"))
	u.awaitPrompt("one.test")
	u.awaitPrompt("two.test")
	u.Write(userSettings, strings.Replace(u.Read(userSettings), "allowed.test", "one.test", 1))
	testbed.Contains(t, one.Wait().Stdout, "hello")
	if prompts := u.prompts(); !two.Running() || len(prompts) != 1 || prompts[0].Host != "two.test" {
		t.Errorf("want two.test still held, got %+v", prompts)
	}
}

func TestAnApprovalThatAnotherProgramOverwritesIsNoticed(t *testing.T) {
	u := newAttachedUser(t)
	site := testbed.NewSite(t, "80")
	u.OK("paddock", "on")
	stale := u.Read(userSettings)
	curl := u.curl(site.URL("one.test"))
	u.awaitPrompt("one.test")
	u.OK("paddock", "allow", "one.test")
	curl.Wait()
	u.Write(userSettings, stale)
	u.awaitPrompt("one.test")
	testbed.Contains(t, u.OK("paddock", "pending"), "approval removed by another program")
}

func TestAllowRefusesWhatWouldNotWork(t *testing.T) {
	u := newAttachedUser(t)
	u.OK("paddock", "deny", "*.bad.test")
	before := u.Read(userSettings)
	for host, why := range map[string]string{
		"https://one.test/x": "give the host alone",
		"a.bad.test":         `denied by "*.bad.test"`,
		"*.com":              "anyone can register",
		"localhost:5432":     "paddock allow 127.0.0.1:5432",
		"a\x1b[2Jb":          `\x1b`,
	} {
		u.fails(why, "allow", host)
	}
	if u.Read(userSettings) != before {
		t.Error("a refused host was written")
	}
	testbed.Contains(t, u.OK("paddock", "allow", "BÜCHER.test."), "xn--bcher-kva.test in")
}
