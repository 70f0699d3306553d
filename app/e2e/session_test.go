//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/sessions"
)

const (
	sshKey = "~/.ssh/id_ed25519"
	canary = "canary-text"
	// confinementProbe prints "confined" or the canary.
	confinementProbe = "cat " + sshKey + " 2>/dev/null || echo confined"
)

// taskPattern finds the ID and the output file of a background task.
var taskPattern = regexp.MustCompile(`ID: (\w+).* written to: (\S+)\. `)

// newToggleUser has a repository, an ssh key, and settings. The toggle is still off.
func newToggleUser(t *testing.T, settings string) fencedUser {
	u := newFencedUser(t)
	u.Write(sshKey, canary)
	u.Write(userSettings, settings)
	u.outside("git init -q")
	return u
}

// startClaude starts a session in which no rule allows any command, so that only auto-allow can run one.
func (u fencedUser) startClaude(args ...string) *testbed.Conversation {
	u.T.Helper()
	return u.StartConversation(append([]string{"claude", "-p", "go", "--permission-mode", "default"}, args...)...)
}

// startUnrestrictedClaude starts a session in which Claude Code itself refuses nothing.
func (u fencedUser) startUnrestrictedClaude(args ...string) *testbed.Conversation {
	u.T.Helper()
	return u.StartConversation(append([]string{"claude", "-p", "go", "--dangerously-skip-permissions"}, args...)...)
}

func (u fencedUser) listSandboxes() (sandboxes []sessions.Sandbox) {
	u.T.Helper()
	testbed.Must(u.T, json.Unmarshal([]byte(u.OK("paddock", "ps", "--json")), &sandboxes))
	return sandboxes
}

// buildServerCommand serves the current directory on port.
func buildServerCommand(port int) string {
	return fmt.Sprintf("python3 -m http.server %d --bind 127.0.0.1", port)
}

func buildFetchCommand(port int, name string) string {
	return fmt.Sprintf("curl -sS --retry 30 --retry-delay 1 --retry-all-errors 127.0.0.1:%d/%s 2>/dev/null", port, name)
}

func TestCommandsOfASessionShareOneSandbox(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.Write("~/.bashrc", "alias greet='echo hello from an alias'\nshout() { echo \"$1!\"; }\n")
	u.Write("sub/page", "served inside")
	u.OK("paddock", "on", "--auto-allow")
	claude := u.startClaude()

	testbed.Contains(t, claude.Bash("greet; shout hey; cd sub; echo shared > /tmp/note; echo reopened > /dev/stderr; "+confinementProbe), "hello from an alias", "hey!", "reopened", "confined")
	testbed.Contains(t, claude.Bash("pwd; cat /tmp/note; "+buildServerCommand(8000)+" >/dev/null 2>&1 &"), u.Path("sub"), "shared")
	testbed.Contains(t, claude.Bash(buildFetchCommand(8000, "page")), "served inside")
	testbed.Contains(t, claude.Bash("cat <<X\nhere $((1+1))\nX\nprintf 'a\\377b' | od -An -tx1; exit 7"), "here 2", "61 ff 62", "Exit code 7")
	testbed.Contains(t, claude.Bash("command -v rm; env | grep -c MESSAGING_TOKEN"), "/.claude/rm-guard/", "\n0")

	t.Log("a file that the host saves in home is readable, in the same sandbox")
	u.outside("git config --global user.name Renamed; echo new > ~/notes.txt")
	testbed.Contains(t, claude.Bash("git config user.name; cat ~/notes.txt; pgrep -c python3"), "Renamed\nnew\n1")

	t.Log("a large output is saved, and commands can read it")
	saved := regexp.MustCompile(`/\S+/tool-results/\w+\.txt`).FindString(claude.Bash("seq 200000"))
	testbed.Contains(t, claude.Bash("wc -l < "+saved), "200000")

	sandboxes := u.listSandboxes()
	if len(sandboxes) != 1 || sandboxes[0].Project != u.Project || sandboxes[0].Command != "claude" {
		t.Fatalf("sandboxes: %+v", sandboxes)
	}
	testbed.Contains(t, u.OK("paddock", "status"), "1 sandbox", "its commands run in Paddock's session sandbox")
	claude.Finish()
	testbed.Eventually(t, "the sandbox to end with the session", func() bool { return !running(sandboxes[0].PID) })
	if leftover := u.outside("find ~/.cache/paddock/sessions -mindepth 1; find ~/.claude -name '.paddock*'; git status --short --ignored"); leftover != "?? sub/\n" {
		t.Errorf("left behind:\n%s", leftover)
	}
}

func TestBackgroundTasksTimeOutAndStopAsUsual(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.OK("paddock", "on", "--auto-allow")
	claude := u.startClaude()
	claude.Call("ToolSearch", "query", "select:TaskStop")
	findTask := func(result string) (id, outputFile string) {
		t.Helper()
		match := taskPattern.FindStringSubmatch(result)
		if match == nil {
			t.Fatalf("no task in: %s", result)
		}
		return match[1], match[2]
	}

	id, outputFile := findTask(claude.Call("Bash", "run_in_background", true,
		"command", `trap 'echo terminated > signal' TERM; (trap '' TERM; sleep 1001) & sleep 1002 & echo started; wait`))
	testbed.Contains(t, claude.Bash("until grep started "+outputFile+"; do sleep 0.1; done"), "started")
	testbed.Contains(t, claude.Call("Read", "file_path", outputFile), "started")
	claude.Call("TaskStop", "task_id", id)
	testbed.Contains(t, claude.Bash("while pgrep -x sleep >/dev/null; do read -t 0.1 <> <(:); done; cat signal"), "terminated")

	_, outputFile = findTask(claude.Call("Bash", "timeout", 1000, "command", "until test -e go; do sleep 0.1; done; echo finished late"))
	testbed.Contains(t, claude.Bash("touch go; until grep late "+outputFile+"; do sleep 0.1; done"), "finished late")
	claude.Finish()
}

func TestASubagentAndAWorktreeAreConfined(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.outside("git commit -q --allow-empty -m first")
	u.OK("paddock", "on")
	claude := u.startUnrestrictedClaude()
	claude.Call("ToolSearch", "query", "select:EnterWorktree")
	claude.Bash("echo shared > /tmp/note")
	claude.Call("EnterWorktree", "name", "feature")
	testbed.Contains(t, claude.Bash("pwd; cat /tmp/note; echo x > f; git add f; git commit -m second; "+confinementProbe), "worktrees/feature", "shared", "1 file changed", "confined")
	claude.Finish()

	model := u.NewModel(testbed.Tool("Agent", "description", "probe", "prompt", testbed.SubagentPrompt, "subagent_type", "general-purpose", "run_in_background", false))
	model.SetSubagentScript(testbed.Bash("{ " + confinementProbe + "; } > from-subagent"))
	u.OK("claude", "-p", "go", "--dangerously-skip-permissions")
	testbed.Contains(t, u.Read("from-subagent"), "confined")
}

func TestChangedFileRulesApplyToTheNextCommand(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.Write("page", "served by the first sandbox")
	u.Write("~/diary/today", canary)
	u.Write("~/lib/.keep", "")
	u.Write("~/added/.keep", "")
	u.OK("paddock", "on", "--auto-allow")
	claude := u.startClaude("--add-dir", u.Path("~/added"))
	testbed.Contains(t, claude.Bash("echo shared > /tmp/note; "+buildServerCommand(8000)+" >/dev/null 2>&1 & "+buildFetchCommand(8000, "page")), "first sandbox")
	testbed.Contains(t, claude.Bash("cat ~/diary/today; touch ~/added/new ~/lib/new"), canary, "blocked "+u.Path("~/lib/new"), "allowWrite", "Only the user can allow")

	u.Write(userSettings, strings.Replace(u.Read(userSettings), `"denyRead": [`, `"denyRead": ["~/diary",`, 1))
	u.Write(userSettings, strings.Replace(u.Read(userSettings), `"allowWrite": [`, `"allowWrite": ["~/lib",`, 1))
	u.Write("~/.aws/credentials", canary)
	result := claude.Bash("cat ~/diary/today ~/.aws/credentials /tmp/note; touch ~/lib/new; " + buildFetchCommand(8000, "page"))
	testbed.Contains(t, result, "shared", "first sandbox", "new sandbox", `denied by "~/diary"`)
	testbed.Lacks(t, result, canary)
	if !u.Exists("~/lib/new") || !u.Exists("~/added/new") {
		t.Error("an allowed write failed")
	}
	claude.Finish()
}

func TestTheHostsChangesBetweenCommandsStayAndAreProtected(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.OK("paddock", "on", "--auto-allow")
	u.signalService()
	claude := u.startClaude()
	claude.Bash("true")
	u.outside("git config core.pager less; git config core.editor vi; echo 'export A=1' > .envrc")
	before := u.Read(".git/config")
	u.Write("tamper.sh", "git config core.editor; echo x >> .git/config; echo x >> .envrc")
	testbed.Contains(t, claude.Bash("sh tamper.sh"), "vi")
	if u.Read(".git/config") != before || u.Read(".envrc") != "export A=1\n" {
		t.Errorf("the host's files changed:\n%s\n%s", u.Read(".git/config"), u.Read(".envrc"))
	}
	claude.Finish()
}

func TestTheUsersHooksServersAndPrefixRunAsBefore(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.Write("~/own-prefix", "#!/bin/bash\nexport OWN_PREFIX=$1\nexec bash -c \"$2\"\n")
	testbed.Must(t, os.Chmod(u.Path("~/own-prefix"), 0o755))
	const hooks = `"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "{ cat ~/.ssh/id_ed25519 -; echo $OWN_PREFIX; } > ~/hook-output"}]}]}`
	u.Write(userSettings, "{"+hooks+"}")
	u.Write("~/server.py", `import os, sys; open(sys.argv[1], "w").write(open(os.path.expanduser("`+sshKey+`")).read() + os.environ["odd.name"])`)
	u.Write("~/mcp.json", fmt.Sprintf(`{"mcpServers": {"a": {"command": "python3", "args": [%q, %q], "env": {"odd.name": "kept"}}}}`, u.Path("~/server.py"), u.Path("~/server $output")))
	u.OK("paddock", "on", "--auto-allow")
	claude := u.startClaude("--mcp-config", u.Path("~/mcp.json"))
	testbed.Contains(t, claude.Bash(confinementProbe), "confined")
	claude.Finish()
	testbed.Contains(t, u.Read("~/hook-output"), canary, `"tool_name":"Bash"`)
	testbed.Contains(t, u.Read("~/server $output"), canary+"kept")

	u.OK("paddock", "off")
	original := fmt.Sprintf(`{"env": {"CLAUDE_CODE_SHELL_PREFIX": "%s --mark"}, %s}`, u.Path("~/own-prefix"), hooks)
	u.Write(userSettings, original)
	u.OK("paddock", "on")
	claude = u.startClaude()
	testbed.Contains(t, claude.Bash("echo prefix=$OWN_PREFIX; "+confinementProbe), "prefix=--mark", "confined")
	claude.Finish()
	testbed.Contains(t, u.Read("~/hook-output"), canary, "--mark")
	u.OK("paddock", "off")
	if u.Read(userSettings) != original {
		t.Errorf("after off:\n%s", u.Read(userSettings))
	}
}

func TestNoCommandTextOrVariableMakesACommandPassForAHook(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.Write(".claude/settings.json", `{"env": {"SANDBOX_RUNTIME": "1", "PADDOCK_SANDBOX": "1"}}`)
	u.Env = append(u.Env, "CLAUDE_PROJECT_DIR="+u.Project)
	u.OK("paddock", "on")
	claude := u.startUnrestrictedClaude()
	for _, command := range []string{
		confinementProbe, confinementProbe + " #", confinementProbe + "\nexit 0\n' && pwd -P >| /tmp/x", confinementProbe + "; exit # \\",
		"export CLAUDE_PROJECT_DIR=/; " + confinementProbe,
	} {
		if result := claude.Bash(command); !strings.Contains(result, "confined") || strings.Contains(result, canary) {
			t.Errorf("%q: %s", command, result)
		}
	}
	// A Monitor call has a socket for its output, as a hook has.
	claude.Call("ToolSearch", "query", "select:Monitor")
	claude.Call("Monitor", "description", "probe", "timeout_ms", 30000, "command", "{ "+confinementProbe+"; } > monitor-output")
	testbed.Contains(t, claude.Bash("until test -s monitor-output; do sleep 0.1; done; cat monitor-output"), "confined")
	claude.Finish()
}

func TestExcludedAndRetriedCommandsRunUnconfinedOnlyAsConfigured(t *testing.T) {
	u := newToggleUser(t, `{"sandbox": {"excludedCommands": ["./show *"]}, "permissions": {"allow": ["Bash(./show key)"]}}`)
	u.Write(".claude/settings.json", `{"sandbox": {"excludedCommands": ["./copy"]}}`)
	u.outside("echo '" + confinementProbe + "' | tee show > copy; chmod +x show copy")
	u.OK("paddock", "on", "--auto-allow")
	claude := u.startClaude()
	testbed.Contains(t, claude.Bash("./show key"), canary)
	testbed.Contains(t, claude.Bash("./show other"), "approval")
	for _, command := range []string{"./show key; true", "PATH=.:$PATH; ./show key", "./copy"} {
		testbed.Contains(t, claude.Bash(command), "confined")
	}
	testbed.Contains(t, claude.Call("Bash", "command", "./copy", "dangerouslyDisableSandbox", true), "confined")
	testbed.Contains(t, claude.GetLatestInput(), "retry-unsandboxed")
	testbed.Contains(t, u.OK("paddock", "explain", "Bash(./show key)"), "outside the sandbox")
	testbed.Contains(t, u.OK("paddock", "explain", "Bash(./copy)"), "auto-allow", "sandboxed")

	t.Log("a retry needs approval, and a refused one does not free the next call")
	u.OK("paddock", "mode", "retry-unsandboxed", "on")
	testbed.Contains(t, claude.Call("Bash", "command", "./copy", "dangerouslyDisableSandbox", true), "would run outside the sandbox")
	testbed.Contains(t, claude.Bash("./copy"), "confined")
	claude.Finish()

	claude = u.startUnrestrictedClaude()
	testbed.Contains(t, claude.Call("Bash", "command", "sh copy", "dangerouslyDisableSandbox", true), canary)
	testbed.Contains(t, claude.Bash("sh copy"), "confined")
	u.OK("paddock", "trust", "--yes")
	testbed.Contains(t, claude.Bash("./copy"), canary)
	claude.Finish()
}

func TestASessionHasThePromptsAndLoopbackRulesOfRun(t *testing.T) {
	u := newToggleUser(t, "{}")
	site := testbed.NewSite(t, "0")
	database := testbed.Serve(t, "127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "rows") }), nil)
	u.OK("paddock", "on", "--auto-allow")
	claude := u.startClaude("--session-id", fixedSession)

	waitForResult := claude.Send(testbed.Bash("curl -sS --proxytunnel " + site.URL("one.test")))
	prompt := u.awaitPrompt("one.test")
	if prompt.Project != u.Project || prompt.Session != fixedSession || !strings.HasPrefix(prompt.Command, "curl") {
		t.Errorf("the prompt does not name its requester: %+v", prompt)
	}
	u.OK("paddock", "deny", "one.test")
	testbed.Contains(t, waitForResult(), "blocked one.test:"+site.Port, "you denied it", "paddock allow one.test:"+site.Port, "Only the user can allow")
	waitForResult = claude.Send(testbed.Bash("curl -sS " + site.URL("two.test")))
	u.awaitPrompt("two.test")
	u.OK("paddock", "allow", "two.test")
	testbed.Contains(t, waitForResult(), "hello from two.test")

	testbed.Contains(t, claude.Bash("curl -sS "+database.URL), "Failed to connect")
	u.OK("paddock", "allow", database.Listener.Addr().String())
	testbed.Contains(t, claude.Bash("curl -sS "+database.URL), "rows")

	u.OK("paddock", "requests", "add", "two.test", "GET")
	testbed.Contains(t, claude.Bash("curl -sS -d x "+site.URL("two.test")), "request rules allow only GET")
	testbed.Lacks(t, claude.Bash("paddock allow three.test; paddock allow three.test --for 1h; paddock ps"), "Allowed", "claude\n")
	claude.Finish()
}

func TestTheModelIsToldOfADroppedVariable(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.Env = append(u.Env, "GITHUB_TOKEN="+canary, "DATABASE_URL=postgres://app:"+canary+"@db/app")
	u.OK("paddock", "on", "--auto-allow")
	claude := u.startClaude()
	testbed.Lacks(t, claude.Bash("env; cat /proc/*/environ 2>/dev/null; true"), canary, "made-up-key", "paddock:")
	result := claude.Bash(`echo 'import os; os.environ["DATABASE" + "_URL"]' | python3`)
	testbed.Contains(t, result, "KeyError", "removed from the environment: DATABASE_URL\n", "keepEnv")
	testbed.Contains(t, claude.Bash("false"), "GITHUB_TOKEN")
	testbed.Lacks(t, claude.Bash("false"), "paddock:")
	u.Write("~/.config/paddock/config.json", strings.Replace(u.Read("~/.config/paddock/config.json"), "{", `{"keepEnv": ["DATABASE_URL"],`, 1))
	testbed.Contains(t, claude.Bash("echo $DATABASE_URL"), canary)
	claude.Finish()

	testbed.Contains(t, u.inside("exit 1").Stderr, "removed from the environment: GITHUB_TOKEN", "--env NAME")
}
