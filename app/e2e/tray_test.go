package e2e

import (
	"fmt"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/attach"
)

func startDesktop(t *testing.T) (attachedUser, *testbed.Tray, *testbed.Notifications) {
	u := newAttachedUser(t)
	u.Write(userSettings, everydaySettings)
	desktop := u.NewDesktop()
	desktop.StartPanel()
	notifications := desktop.StartDunst()
	u.OK("paddock", "on")
	return u, desktop.StartTray(), notifications
}

func TestTheTrayFollowsChangesMadeElsewhere(t *testing.T) {
	u, tray, notifications := startDesktop(t)
	site := testbed.NewSite(t, "80")
	icons := map[string]bool{tray.AwaitLook("is on"): true}
	if u.status().PID != tray.Process.Process.Pid {
		t.Error("the tray did not take over from the headless service")
	}

	curl := u.curl(site.URL("one.test"))
	notifications.Await("one.test")
	icons[tray.AwaitLook("waiting")] = true
	u.OK("paddock", "allow", "one.test")
	notifications.AwaitClosed("one.test")
	testbed.Contains(t, curl.Wait().Stdout, "hello")

	u.Write(userSettings, strings.Replace(everydaySettings, "allowed.test", "one.test", 1))
	icons[tray.AwaitLook("broken")] = true
	notifications.Await("Something changed")
	notifications.Choose("Turn on again")
	tray.AwaitLook("is on")

	u.OK("paddock", "off")
	icons[tray.AwaitLook("is off")] = true
	if len(icons) != 4 {
		t.Errorf("four states showed %d icons", len(icons))
	}
	if n := len(notifications.All()); n != 2 {
		t.Errorf("want one notification for the prompt and one for the fault, got %+v", notifications.All())
	}
}

func TestModesAndQuitFromTheTray(t *testing.T) {
	u, tray, _ := startDesktop(t)
	site := testbed.NewSite(t, "80")
	tray.Choose("Modes", "without asking")
	testbed.Eventually(t, "the tick", func() bool { return tray.Await("without asking").Checked })
	tray.Choose("Modes", "retry unsandboxed")
	testbed.Eventually(t, "the tick", func() bool { return tray.Await("retry unsandboxed").Checked })
	testbed.Contains(t, u.Read(userSettings), `"autoAllowBashIfSandboxed": true`, `"allowUnsandboxedCommands": true`)

	port, session := u.status().Port, u.startSession(".")
	tray.Choose("Quit")
	if r := tray.Wait(); r.Status != 0 {
		t.Error(r)
	}
	if s := u.status(); s.Attached || !s.Sandbox || s.State != attach.StateOn {
		t.Errorf("after Quit: %+v", s)
	}
	testbed.Contains(t, session.curl(port, site.URL("allowed.test"))(), "hello")
}

func TestAHundredHostsGiveAFewNotificationsAndAreAllListed(t *testing.T) {
	u, tray, notifications := startDesktop(t)
	u.curl("http://host_[1-100].test/", "--parallel", "--parallel-immediate", "--parallel-max", "100")
	notifications.Await("More prompts")
	testbed.Eventually(t, "all hosts in the menu", func() bool {
		listed := 0
		for _, item := range tray.Menu() {
			listed += strings.Count(item.Path, "> Always allow host__")
		}
		return listed == 100
	})
	if n := len(notifications.All()); n > 4 {
		t.Errorf("%d notifications", n)
	}
}

func TestAClickAllowsOnlyTheHostThatWasShown(t *testing.T) {
	u, tray, notifications := startDesktop(t)
	site := testbed.NewSite(t, "80")
	one := u.curl(site.URL("one.test"))
	u.awaitPrompt("one.test")
	two := u.curl(site.URL("two.test"))
	tray.Await("two.test")
	shown := tray.Await("Always allow one.test")
	tray.ChooseItem(shown)
	testbed.Contains(t, one.Wait().Stdout, "hello")
	notifications.AwaitClosed("one.test")
	tray.ChooseItem(shown) // two.test has moved into its place

	tray.Choose("two.test", "> Deny")
	testbed.Contains(t, two.Wait().Stdout, "you denied it")
	if strings.Contains(u.Read(userSettings), "two.test") {
		t.Error("the second click allowed another host")
	}
}

func TestTheTrayListsWhatAProjectWidensAndTrustsWhatWasShown(t *testing.T) {
	u, tray, _ := startDesktop(t)
	site := testbed.NewSite(t, "80")
	u.Write(".claude/settings.json", `{"sandbox":{"excludedCommands":["docker *"],"network":{"allowedDomains":["one.test"]}}}`)
	fetched := u.startSession(".").curl(u.status().Port, site.URL("one.test"))
	tray.Await("Waiting: one.test")
	tray.Await("shop", "excludedCommands: docker *")
	tray.Choose("shop", "Trust these")
	testbed.Contains(t, fetched(), "hello")

	u.Write(".claude/settings.json", `{"sandbox":{"excludedCommands":["make *"],"network":{"allowedDomains":["one.test"]}}}`)
	tray.Await("shop", "excludedCommands: make *")
}

func TestNamesStayTextInANotification(t *testing.T) {
	u, _, notifications := startDesktop(t)
	long := strings.Repeat("github.com.", 15) + "\u0430pple.test"
	u.startSession("~/<b>R&D").curl(u.status().Port, "http://"+long+"/")
	note := notifications.Await("Allow")
	testbed.Contains(t, note.Title, "…", ".xn--pple-43d.test?")
	testbed.Contains(t, note.Body, "&lt;b&gt;R&amp;D")
	if fmt.Sprint(note.Buttons) != "[Always allow Allow once Deny]" {
		t.Errorf("buttons: %q", note.Buttons)
	}
}

func TestWithNoNotificationDaemonTheTrayStillAnswersAMissedPrompt(t *testing.T) {
	u := newAttachedUser(t)
	site := testbed.NewSite(t, "0")
	desktop := u.NewDesktop()
	desktop.StartPanel()
	tray := desktop.StartTray()
	tray.Choose("Sandbox")
	tray.AwaitLook("is on")
	curl := u.curl(site.URL("one.test"))
	tray.Await("shows no notifications")
	tray.Await("Waiting: one.test")
	testbed.Contains(t, tray.Output(), "no notification daemon")
	testbed.Contains(t, curl.Wait().Stdout, "nobody answered")
	if site.Connections.Load() != 0 {
		t.Error("silence let the connection through")
	}
	tray.Choose("Missed: one.test", "Always allow")
	tray.Await("No prompts")
	testbed.Contains(t, u.curl(site.URL("one.test")).Wait().Stdout, "hello")
}

func TestTheTraySaysWhenTheDesktopCannotShowIt(t *testing.T) {
	u := newAttachedUser(t)
	testbed.Contains(t, u.Run("paddock-tray").Stderr, "no desktop session", "paddock serve")
	desktop := u.NewDesktop()
	notifications := desktop.StartDunst()
	tray := desktop.StartTray()
	notifications.Await("no tray")
	testbed.Contains(t, tray.Output(), "no tray")
}
