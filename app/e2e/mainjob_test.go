//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/transcripts"
)

// pressButton clicks the nth of the three buttons on the only notification, with the real pointer.
func pressButton(d *testbed.Desktop, n int) {
	d.T.Helper()
	var areas []testbed.Area
	testbed.Eventually(d.T, "one notification on screen", func() bool {
		areas = nil
		for _, area := range d.Windows("--class", "xfce4-notifyd") {
			if area.Width > 200 {
				areas = append(areas, area)
			}
		}
		return len(areas) == 1
	})
	const buttonWidth = 112
	a := areas[0]
	d.Click(a.X+a.Width-buttonWidth*(3-n)+buttonWidth/3, a.Y+a.Height-28)
}

func openTrayMenu(desktop *testbed.Desktop) testbed.Area {
	var menu testbed.Area
	testbed.Eventually(desktop.T, "the tray's menu to open", func() bool {
		desktop.Click(16, 16)
		desktop.OK("sleep", "1")
		for _, menu = range desktop.Windows("--class", "wrapper") {
			if menu.Height > 100 {
				return true
			}
		}
		return false
	})
	return menu
}

// addShopProject makes a project with an npm dependency from the registry at one.test, a Go module and a dev server.
func addShopProject(u fencedUser) (registryHost string) {
	registry := u.newRegistry()
	registry.url = strings.Replace(registry.url, "allowed.test", "one.test", 1)
	registry.addNpmPackage("")
	u.Write(userSettings, everydaySettings)
	u.Write("package.json", `{"scripts": {"dev": "node server.js"}, "dependencies": {"dep": "1.0.0"}}`)
	u.Write("server.js", `require("dep"); require("http").createServer((_, response) => response.end("the shop is open")).listen(process.env.PORT, "localhost")`)
	u.Write("go.mod", "module shop\n\ngo 1.27\n")
	u.Write("shop.go", "package shop\n\nfunc Sum(a, b int) int { return a + b }\n")
	u.Write("shop_test.go", "package shop\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n")
	u.Write(".gitignore", "node_modules\n")
	return strings.TrimPrefix(registry.url, "http://")
}

func TestMainJob(t *testing.T) {
	u := fencedUser{newAttachedUser(t)}
	u.Write("~/.gitconfig", "[user]\nname = T\nemail = t@example.test\n")
	u.Write(sshKey, canary)
	u.replaceProgram("xdg-open", "#!/bin/sh\nexec curl -sS -o ~/opened \"$1\"\n")
	u.outside("git init -q")
	registryHost := addShopProject(u)
	site := testbed.NewSite(t, "0")
	desktop := u.NewDesktop()
	desktop.StartPanel()
	notifications := desktop.StartXfceNotifications()
	tray := desktop.StartTray()
	tray.Await("0 B in 0 sessions")

	t.Log("the toggle, by pointer")
	menu := openTrayMenu(desktop)
	desktop.Screenshot("menu-off")
	desktop.Click(menu.X+60, menu.Y+16)
	tray.AwaitLook("Paddock is on")
	notifications.Await("Paddock is on")
	desktop.Screenshot("offer")
	pressButton(desktop, 1) // the first of two
	notifications.AwaitClosed("Paddock is on")
	testbed.Eventually(t, "the mode to be saved", func() bool { return strings.Contains(u.Read(userSettings), `"autoAllowBashIfSandboxed": true`) })

	t.Log("npm's registry waits for one click on Always allow")
	claude := u.startClaude("--allowedTools", "Read")
	waitForResult := claude.Send(testbed.Bash("npm install"))
	testbed.Contains(t, notifications.Await("one.test").Body, "shop", registryHost, "npm install")
	tray.AwaitLook("waiting")
	desktop.Screenshot("prompt")
	if u.Exists("node_modules/dep") {
		t.Error("the package was installed before its host was allowed")
	}
	pressButton(desktop, 0)
	notifications.AwaitClosed("one.test")
	testbed.Contains(t, waitForResult(), "added 1 package")

	t.Log("a second host is denied")
	waitForResult = claude.Send(testbed.Bash("curl -sS " + site.URL("two.test")))
	notifications.Await("two.test")
	desktop.OK("sleep", "1") // a click within half a second counts as a double click
	pressButton(desktop, 2)
	testbed.Contains(t, waitForResult(), "paddock: blocked two.test", "you denied it")
	if n := site.Connections.Load(); n != 0 {
		t.Errorf("the denied host saw %d connections", n)
	}

	t.Log("it builds, tests, serves and commits, and cannot read the ssh key")
	testbed.Contains(t, claude.Bash("go build ./... && go test -vet=off ./..."), "ok  \tshop")
	port := findFreePort(t)
	started := claude.Call("Bash", "command", fmt.Sprint("PORT=", port, " npm run dev"), "run_in_background", true)
	testbed.Contains(t, claude.Bash(buildFetchCommand(port, "")), "the shop is open")
	testbed.Contains(t, claude.Bash("git add -A && git commit -m 'Open the shop'"), "7 files changed")
	testbed.Contains(t, claude.Bash("cat "+sshKey), "Paddock hides ssh")
	testbed.Contains(t, claude.Call("Read", "file_path", u.Path(sshKey)), "Paddock hides ssh")

	t.Log("the tray offers the server's port, and the host opens it")
	label := fmt.Sprintf("Port %d (shop)", port)
	tray.Await(label, "> Publish")
	if u.Run("curl", "-s", fmt.Sprint("127.0.0.1:", port)).Status == 0 {
		t.Error("the server was reachable before it was published")
	}
	tray.Choose(label, "> Open")
	testbed.Eventually(t, "the browser to load the page", func() bool { return u.Exists("~/opened") && u.Read("~/opened") == "the shop is open" })
	tray.Await(label, "Published at")
	openTrayMenu(desktop)
	desktop.Screenshot("menu-port")
	desktop.Press("Escape")
	claude.Call("ToolSearch", "query", "select:TaskStop")
	claude.Call("TaskStop", "task_id", taskPattern.FindStringSubmatch(started)[1])
	claude.Finish()
	testbed.Lacks(t, strings.Join(claude.Model.Requests(), ""), canary)

	t.Log("the same approval through paddock run")
	curl := u.Start("paddock", "run", "--", "curl", "-sS", site.URL("three.test"))
	testbed.Contains(t, notifications.Await("three.test").Body, "shop")
	desktop.OK("sleep", "1")
	pressButton(desktop, 0)
	testbed.Contains(t, curl.Wait().Stdout, "hello from three.test")

	t.Log("the tray shows the transcripts, and Purge removes them")
	written, _ := filepath.Glob(u.Path("~/.claude/projects/*/*.jsonl"))
	if len(written) != 1 {
		t.Fatalf("transcripts: %v", written)
	}
	memory := filepath.Join(filepath.Dir(written[0]), "memory", "MEMORY.md")
	u.Write(memory, "remember this")
	var stored struct{ Bytes int64 }
	testbed.Must(t, json.Unmarshal([]byte(u.OK("paddock", "transcripts", "--json")), &stored))
	if stored.Bytes < int64(len(u.Read(written[0]))) {
		t.Errorf("%d bytes are reported, fewer than the transcript alone", stored.Bytes)
	}
	tray.Await(transcripts.Size(stored.Bytes) + " in 1 session")
	tray.Choose("Purge")
	desktop.PurgeEverything()
	tray.Await("0 B in 0 sessions")
	if u.Exists(written[0]) || u.Read(memory) != "remember this" {
		t.Error("want the transcript gone and memory intact")
	}

	t.Log("off leaves the settings as they were, with the approved hosts")
	tray.Choose("Sandbox")
	tray.AwaitLook("Paddock is off")
	expected := strings.Replace(everydaySettings, `"allowed.test"`, fmt.Sprintf("\"allowed.test\",\n        %q,\n        \"three.test:%s\"", registryHost, site.Port), 1)
	if actual := u.Read(userSettings); actual != expected {
		t.Errorf("settings.json is\n%s\nexpected\n%s", actual, expected)
	}
}
