//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/paths"
)

func TestTheFileToolsFollowTheSandboxsPolicy(t *testing.T) {
	u := newToggleUser(t, `{"sandbox": {"filesystem": {"denyRead": ["secrets", "a-1:b.key"], "denyWrite": ["locked"]}}}`)
	const otherTranscript = "~/.claude/projects/-other/a.jsonl"
	for _, name := range []string{otherTranscript, "secrets/token.txt", "a-1:b.key", "~/.bash_history"} {
		u.Write(name, "find "+canary+"\n")
	}
	u.Write("notes.txt", "find me\n")
	u.Write("locked", "text")
	u.outside("ln -s ~/.ssh link")
	reads := []testbed.ToolCall{
		testbed.Tool("Read", "file_path", u.Path(sshKey)),
		testbed.Tool("Read", "file_path", sshKey),
		testbed.Tool("Read", "file_path", u.Path("link/id_ed25519")),
		testbed.Tool("Read", "file_path", u.Path(otherTranscript)),
		testbed.Tool("Read", "file_path", u.Path("secrets/token.txt")),
		testbed.Tool("Grep", "pattern", "canary", "path", u.Path("~/.ssh"), "output_mode", "content"),
		testbed.Tool("Grep", "pattern", "canary", "path", u.Path("~/"), "output_mode", "content"),
		testbed.Tool("Grep", "pattern", "find", "output_mode", "content", "-C", 1),
	}
	searchTools := []string{"--allowedTools", "Grep,Glob"}

	claude := u.startUnrestrictedClaude(searchTools...)
	for _, call := range reads {
		if result := claude.Send(call)(); !strings.Contains(result, canary) && !strings.Contains(result, "unchanged") {
			t.Errorf("with the toggle off, %v returned: %s", call, result)
		}
	}
	claude.Finish()

	u.OK("paddock", "on")
	claude = u.startUnrestrictedClaude(searchTools...)
	for _, call := range reads {
		claude.Send(call)()
		testbed.Contains(t, claude.GetLatestInput(), "blocked", "Only the user can allow")
	}
	testbed.Contains(t, claude.Call("Grep", "pattern", "find", "output_mode", "content"), "notes.txt:1:find me")
	for _, call := range []testbed.ToolCall{
		testbed.Tool("Grep", "pattern", "find"), testbed.Tool("Grep", "pattern", "find", "output_mode", "count"), testbed.Tool("Glob", "pattern", "**/*.txt"),
	} {
		result := claude.Send(call)()
		testbed.Contains(t, result, "notes.txt")
		testbed.Lacks(t, result, "\nsecrets/token.txt", "3 ")
	}
	testbed.Contains(t, claude.Call("Glob", "pattern", u.Path("~/.ssh")+"/*"), "blocked")

	t.Log("a result that is large enough to be saved to a file is filtered too")
	u.Write("large.txt", strings.Repeat("find a long line of ordinary text, repeated to pass the limit\n", 2000))
	claude.Call("Grep", "pattern", "find", "output_mode", "content", "head_limit", 0)
	testbed.Lacks(t, u.outside("cat ~/.claude/projects/"+paths.Encode(u.Project)+"/*/tool-results/* 2>/dev/null; true"), canary)

	claude.Call("Read", "file_path", u.Path("locked"))
	testbed.Contains(t, claude.Call("Edit", "file_path", u.Path("locked"), "old_string", "text", "new_string", "x"), `denied by "locked"`)
	for name, isAskable := range map[string]bool{
		"~/.ssh/authorized_keys": false, "~/.config/paddock/planted": false, ".claude/settings.local.json": false,
		"~/outside.txt": true, ".git/hooks/pre-commit": true, "sub/.envrc": true,
	} {
		waitForResult := claude.Send(testbed.Tool("Write", "file_path", u.Path(name), "content", "{}"))
		if isAskable {
			testbed.Contains(t, u.waitForWritePrompt(name).Writes[0].Diff, "+{}")
			u.OK("paddock", "deny", u.Path(name))
		}
		if result := waitForResult(); u.Exists(name) {
			t.Errorf("%s was written: %s", name, result)
		}
	}
	for name, flag := range map[string]string{".mcp.json": "--once", "~/notes/outside.txt": "--project"} {
		waitForResult := claude.Send(testbed.Tool("Write", "file_path", u.Path(name), "content", "{}"))
		u.waitForWritePrompt(name)
		u.OK("paddock", "allow", u.Path(name), flag)
		if result := waitForResult(); !u.Exists(name) || u.Read(name) != "{}" {
			t.Errorf("%s was allowed and not written: %s", name, result)
		}
	}
	claude.Call("Write", "file_path", u.Path("new.txt"), "content", "written")
	testbed.Contains(t, u.Read("new.txt"), "written")
	claude.Finish()
	testbed.Lacks(t, strings.Join(claude.Model.Requests(), ""), canary)
	testbed.Contains(t, u.OK("paddock", "log", "--blocked"), u.Path(sshKey), "Read")
}

func TestTheFileToolsReachTheAgentsOwnStateAndTempFiles(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.Write("~/.claude/skills/deploy/run.sh", "echo from a skill")
	memory := u.Path("~/.claude/projects/" + paths.Encode(u.Project) + "/memory/MEMORY.md")
	u.OK("paddock", "on", "--auto-allow")
	claude := u.startUnrestrictedClaude()
	claude.Call("Write", "file_path", memory, "content", "the build needs make")
	claude.Call("Write", "file_path", u.Path("~/.claude/plans/plan.md"), "content", "a plan")
	testbed.Contains(t, u.Read("~/.claude/plans/plan.md"), "a plan")
	testbed.Contains(t, claude.Bash("cat "+memory+"; sh ~/.claude/skills/deploy/run.sh"), "the build needs make", "from a skill")
	testbed.Contains(t, claude.Call("Read", "file_path", u.Path("~/.claude/skills/deploy/run.sh")), "from a skill")

	name := fmt.Sprint("/tmp/", claude.Process.Process.Pid)
	claude.Call("Write", "file_path", name+".sh", "content", "echo from the script > "+name+".log")
	claude.Bash("sh " + name + ".sh; ln -s " + u.Path(sshKey) + " " + name + ".link")
	testbed.Contains(t, claude.Call("Read", "file_path", name+".log"), "from the script")
	testbed.Lacks(t, claude.Call("Read", "file_path", name+".link"), canary)
	claude.Finish()
	if u.Exists(name + ".sh") {
		t.Error("the file reached the host's /tmp")
	}
}

func TestAutoAllowYieldsToDenyAndAskRules(t *testing.T) {
	u := newToggleUser(t, `{"permissions": {"deny": ["Bash(touch denied)"], "ask": ["Bash(touch asked)"]}}`)
	u.OK("paddock", "on")
	claude := u.startClaude()
	claude.Bash("touch early")
	u.OK("paddock", "mode", "auto-allow", "on")
	for _, command := range []string{"touch allowed", "touch denied", "true && touch denied", "touch asked"} {
		claude.Bash(command)
	}
	claude.Finish()
	if created := u.outside("ls"); created != "allowed\n" {
		t.Errorf("created: %s", created)
	}
}

func TestWebFetchFollowsTheNetworkRules(t *testing.T) {
	u := newToggleUser(t, `{"skipWebFetchPreflight": true, "sandbox": {"network": {"allowedDomains": ["allowed.test", "loopback.test"], "deniedDomains": ["denied.test"]}}}`)
	site := testbed.NewSite(t, "0")
	u.OK("paddock", "on")
	u.OK("paddock", "requests", "add", "allowed.test", "GET", "/docs/**")
	claude := u.startUnrestrictedClaude()
	claude.Call("ToolSearch", "query", "select:WebFetch")
	fetch := func(url string) func() string {
		return claude.Send(testbed.Tool("WebFetch", "url", url, "prompt", "read"))
	}
	testbed.Contains(t, fetch(site.URL("denied.test"))(), `denied by "denied.test"`)
	testbed.Contains(t, fetch(site.URL("allowed.test")+"docs/../admin")(), "request rules allow only")
	testbed.Contains(t, fetch(site.URL("loopback.test"))(), "loopback address")
	waitForResult := fetch(site.URL("one.test"))
	testbed.Contains(t, u.awaitPrompt("one.test").Command, "WebFetch")
	u.OK("paddock", "deny", "one.test")
	testbed.Contains(t, waitForResult(), "you denied it", "paddock allow one.test")
	if count := site.Connections.Load(); count != 0 {
		t.Errorf("the site saw %d connections", count)
	}

	waitForResult = fetch(site.URL("two.test"))
	u.awaitPrompt("two.test")
	u.OK("paddock", "allow", "two.test")
	testbed.Lacks(t, waitForResult(), "paddock:")
	if site.Connections.Load() == 0 {
		t.Error("the allowed fetch made no connection")
	}
	claude.Finish()
}

func TestAWrappedModelIsToldEachDenial(t *testing.T) {
	u := newToggleUser(t, `{"sandbox": {"network": {"deniedDomains": ["denied.test"]}}}`)
	site := testbed.NewSite(t, "0")
	u.Write("~/notes/.keep", "")
	claude := u.StartConversation("paddock", "run", "--", "claude", "-p", "go", "--dangerously-skip-permissions")
	for expected, call := range map[string]testbed.ToolCall{
		`denied by \"denied.test\"`: testbed.Bash("curl -s --proxytunnel " + site.URL("denied.test") + " || true"),
		"Paddock hides ssh":         testbed.Bash("cat " + sshKey),
		"allowRead":                 testbed.Tool("Read", "file_path", u.Path(sshKey)),
		"allowWrite":                testbed.Tool("Write", "file_path", u.Path("~/notes/new"), "content", "x"),
	} {
		claude.Send(call)()
		testbed.Contains(t, claude.GetLatestInput(), expected, "Only the user can allow")
	}
	claude.Bash("true")
	testbed.Lacks(t, claude.GetLatestInput(), "Only the user can allow")
	claude.Finish()
}
