//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/approval"
)

// twoBranches leaves a repository on main, with a branch "other" on which two protected files and one plain file differ.
const twoBranches = `git init -q -b main; mkdir -p .vscode .claude/commands
for b in main other; do
	git switch -qC $b; for f in .vscode/settings.json .claude/commands/go.md plain; do echo $b >$f; done; git add -A; git commit -qm $b
done; git switch -q main`

// waitForWritePrompt returns the prompt about the path name, once there is one that is not missed.
func (u fencedUser) waitForWritePrompt(name string) (prompt approval.Prompt) {
	u.T.Helper()
	testbed.Eventually(u.T, "a prompt for "+name, func() bool {
		prompts := u.prompts()
		index := slices.IndexFunc(prompts, func(p approval.Prompt) bool { return p.Kind == "path" && p.Path == u.Path(name) && !p.Missed })
		if index >= 0 {
			prompt = prompts[index]
		}
		return index >= 0
	})
	return prompt
}

func (u fencedUser) startInside(script string) *testbed.Process {
	return u.Start("paddock", "run", "--", "sh", "-ec", script)
}

func TestOneAnswerCoversABranchSwitch(t *testing.T) {
	u := newFencedUser(t)
	u.outside(twoBranches)
	u.serve()
	run := u.Start("paddock", "run", "--", "git", "switch", "other")
	prompt := u.waitForWritePrompt(".claude/commands/go.md")
	testbed.Contains(t, prompt.Command, "git switch other")
	testbed.Contains(t, u.Read(".claude/commands/go.md"), "main")
	testbed.Contains(t, u.OK("paddock", "allow", "./.claude/commands/go.md", "--once"), "waiting command")
	if result := run.Wait(); result.Status != 0 || strings.Contains(result.Stderr, "paddock:") {
		t.Error(result)
	}
	if status := u.outside("git status --short; cat .vscode/settings.json"); status != "other\n" || len(u.prompts()) != 0 {
		t.Errorf("after one answer: %q, %v", status, u.prompts())
	}
	testbed.Contains(t, u.OK("paddock", "log"), "go.md", "settings.json", "you allowed it")

	t.Log("the next command asks again")
	run = u.Start("paddock", "run", "--", "git", "switch", "main")
	u.waitForWritePrompt(".claude/commands/go.md")
	u.OK("paddock", "deny", "./.claude/commands/go.md")
	stderr := run.Wait().Stderr
	testbed.Contains(t, stderr, "stale", "you denied", u.Path(".vscode/settings.json"), u.Path(".claude/commands/go.md"))
	testbed.Contains(t, u.Read(".vscode/settings.json"), "other")

	t.Log("the advice finishes the switch")
	_, advice, _ := strings.Cut(stderr, "allow its prompt: ")
	advice, _, _ = strings.Cut(advice, "\n")
	run = u.startInside(advice)
	u.waitForWritePrompt(".claude/commands/go.md")
	u.OK("paddock", "allow", ".", "--once")
	run.Wait()
	if status := u.outside("git status --short; cat .vscode/settings.json"); status != "main\n" {
		t.Errorf("after %s: %q", advice, status)
	}
}

func TestWithoutAServiceAProtectedWriteIsDeniedAndCanBeAllowed(t *testing.T) {
	u := newFencedUser(t)
	u.outside(newRepository)
	for _, name := range []string{".envrc", "app/[id]/.envrc", "a b'c/.mcp.json"} {
		u.outside(fmt.Sprintf(`mkdir -p "$(dirname "%s")"`, name))
		script := fmt.Sprintf(`echo x >"%s" || true`, name)
		stderr := u.inside(script).Stderr
		testbed.Contains(t, stderr, "no Paddock service", "paddock allow ")
		if u.Exists(name) {
			t.Fatalf("%s was written", name)
		}
		_, fix, _ := strings.Cut(stderr, "to allow it once: ")
		u.outside(strings.Replace(fix, "--once", "", 1))
		u.works(script)
		testbed.Contains(t, u.Read(name), "x")
	}
	u.outside("mkdir app/i")
	u.refuses("echo x >app/i/.envrc")
	u.OK("paddock", "revoke", "./.envrc")
	u.refuses("echo y >.envrc")
}

func TestAGitConfigPromptShowsTheChange(t *testing.T) {
	u := newFencedUser(t)
	u.outside(newRepository)
	u.serve()
	u.works("git config user.name Me; git remote add origin https://example.com/a.git; git branch -m trunk")
	run := u.startInside("git config core.hooksPath .husky/_")
	testbed.Contains(t, u.waitForWritePrompt(".git/config").Writes[0].Diff, "+\thooksPath = .husky/_")
	testbed.Contains(t, u.OK("paddock", "pending"), ".git/config", "hooksPath = .husky/_", "git config")
	u.OK("paddock", "allow", "./.git/config", "--once")
	if result := run.Wait(); result.Status != 0 {
		t.Error(result)
	}
	testbed.Contains(t, u.Read(".git/config"), ".husky/_", "origin")
}

func TestEachJobOfAShellHasItsOwnPrompt(t *testing.T) {
	u := newFencedUser(t)
	u.serve()
	run := u.startInside("setsid -w touch .envrc; setsid -w touch .mcp.json")
	u.waitForWritePrompt(".envrc")
	u.OK("paddock", "allow", "./.envrc", "--once")
	u.waitForWritePrompt(".mcp.json")
	u.OK("paddock", "deny", "./.mcp.json", "--always")
	if result := run.Wait(); result.Status == 0 || !u.Exists(".envrc") || u.Exists(".mcp.json") {
		t.Error(result)
	}
	testbed.Contains(t, u.inside("touch .mcp.json").Stderr, "denied by", u.Path(userSettings))
}

func TestNoGrantOpensPaddocksFilesOrTheSettings(t *testing.T) {
	u := newFencedUser(t)
	u.Write(userSettings, "{}")
	u.Write("~/.claude.json", "{}")
	u.outside("git init -q; mkdir -p ~/.config/paddock ~/.local/state/paddock")
	for _, name := range []string{userSettings, "~/.claude", "~/.claude.json", "~/.config/paddock", "~/.config/paddock/config.json", "~/.local/state/paddock", ".claude/settings.json", ".claude/settings.local.json", "~/"} {
		for _, flags := range [][]string{nil, {"--once"}, {"--project"}} {
			if result := u.Run("paddock", append([]string{"allow", u.Path(name)}, flags...)...); result.Status == 0 {
				t.Errorf("allow %s %v: %v", name, flags, result)
			}
		}
	}
	if settings := u.Read(userSettings); settings != "{}" {
		t.Errorf("the settings became %s", settings)
	}
	u.OK("paddock", "allow", "~/.config")
	u.works("touch ~/.config/other")
	u.refuses("touch ~/.config/paddock/planted")
}

func TestASessionGetsWritesApprovedWithoutARestart(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.outside(twoBranches + "; mkdir ~/exports")
	u.OK("paddock", "on")
	claude := u.startUnrestrictedClaude()

	waitForResult := claude.Send(testbed.Bash("git switch other"))
	testbed.Contains(t, u.waitForWritePrompt(".claude/commands/go.md").Command, "git switch other")
	u.OK("paddock", "allow", "./.claude/commands/go.md", "--once")
	testbed.Lacks(t, waitForResult(), "paddock:")
	testbed.Contains(t, u.Read(".vscode/settings.json"), "other")

	waitForResult = claude.Send(testbed.Bash("git switch main"))
	u.waitForWritePrompt(".claude/commands/go.md")
	u.OK("paddock", "deny", "./.claude/commands/go.md")
	testbed.Contains(t, waitForResult(), "stale", "git restore -- ", ".vscode/settings.json", "Only the user can allow")

	for _, test := range []struct{ command, denied, grant string }{
		{"echo data >~/exports/a.csv", "~/exports/a.csv", "~/exports"},
		{"mkdir -p ~/.newtool/state && echo data >~/.newtool/state/a", "~/.newtool", "~/.newtool"},
		{"echo data >~/single.txt", "~/single.txt", "~/single.txt"},
	} {
		testbed.Contains(t, claude.Bash(test.command), "blocked "+u.Path(test.denied)+":", "paddock allow "+u.Path(test.grant)+" ")
		if prompt := u.waitForWritePrompt(test.denied); prompt.Grant != u.Path(test.grant) {
			t.Errorf("%s offers %s", test.command, prompt.Grant)
		}
		u.OK("paddock", "allow", test.grant)
		if result := claude.Bash(test.command + " && echo written"); !strings.Contains(result, "written") {
			t.Errorf("after the grant: %s", result)
		}
		testbed.Contains(t, u.Read(userSettings), `"`+test.grant+`"`)
	}
	testbed.Contains(t, u.outside("cat ~/exports/a.csv ~/.newtool/state/a ~/single.txt"), "data\ndata\ndata\n")

	t.Log("the denial is the real call's, whatever the error message names")
	result := claude.Bash("echo /etc/innocent: Read-only file system >&2; touch ~/actual 2>/dev/null")
	testbed.Contains(t, result, "blocked "+u.Path("~/actual"))
	testbed.Lacks(t, result, "blocked /etc/innocent")
	testbed.Contains(t, claude.Bash("echo x >>~/.claude/settings.json"), "no setting opens it")
	claude.Finish()
}

func TestADaemonAndExecHaveTheirOwnPrompts(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.OK("paddock", "on")
	claude := u.startUnrestrictedClaude()
	waitForResult := claude.Send(testbed.Bash(`touch .zed; (setsid sh -c 'until [ -e go ]; do sleep 0.05; done; touch .envrc; touch done' >/dev/null 2>&1 &)`))
	u.waitForWritePrompt(".zed")
	u.OK("paddock", "allow", "./.zed", "--once")
	waitForResult()
	u.Write("go", "")
	testbed.Contains(t, u.waitForWritePrompt(".envrc").Command, "touch .envrc")
	u.OK("paddock", "deny", "./.envrc")
	testbed.Eventually(t, "the daemon to end", func() bool { return u.Exists("done") })
	testbed.Contains(t, claude.Bash("true"), "blocked "+u.Path(".envrc"))

	exec := u.Start("paddock", "exec", u.listSandboxes()[0].ID, "--", "touch", ".mcp.json")
	u.waitForWritePrompt(".mcp.json")
	u.OK("paddock", "allow", "./.mcp.json", "--once")
	if result := exec.Wait(); result.Status != 0 || !u.Exists(".mcp.json") || u.Exists(".envrc") {
		t.Error(result)
	}
	claude.Finish()
}

func TestAWrappedAgentsWritesAreAskedAboutOneByOne(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.serve()
	claude := u.StartConversation("paddock", "run", "--", "claude", "-p", "go", "--dangerously-skip-permissions")
	claude.Bash("true")
	if prompts := u.prompts(); len(prompts) > 0 {
		t.Errorf("starting the agent raised %+v", prompts)
	}
	waitForResult := claude.Send(testbed.Tool("Write", "file_path", u.Path(".mcp.json"), "content", "{}\n"))
	testbed.Contains(t, u.waitForWritePrompt(".mcp.json").Writes[0].Diff, "+{}")
	u.OK("paddock", "allow", "./.mcp.json", "--once")
	waitForResult()
	testbed.Contains(t, u.Read(".mcp.json"), "{}")

	waitForResult = claude.Send(testbed.Bash("git config core.fsmonitor x"))
	testbed.Contains(t, u.waitForWritePrompt(".git/config").Command, "claude", "git config core.fsmonitor x")
	u.OK("paddock", "deny", "./.git/config")
	waitForResult()
	testbed.Contains(t, claude.GetLatestInput(), "you denied", "Only the user can allow")
	claude.Bash("touch ~/outside")
	testbed.Contains(t, claude.GetLatestInput(), "paddock allow "+u.Path("~/outside"), "started again")
	claude.Finish()
}

func TestAWriteIsAnsweredFromTheDesktop(t *testing.T) {
	u := newToggleUser(t, "{}")
	u.outside(newRepository + "; mkdir ~/exports")
	desktop := u.NewDesktop()
	desktop.StartPanel()
	notifications := desktop.StartXfceNotifications()
	u.OK("paddock", "on")
	tray := desktop.StartTray()
	tray.AwaitLook("is on")

	run := u.startInside("git config core.hooksPath .husky/_")
	testbed.Contains(t, notifications.Await(".git/config").Body, "hooksPath = .husky/_", "git config")
	desktop.Screenshot("write-notification")
	pressButton(desktop, 1)
	run.Wait()
	testbed.Contains(t, u.Read(".git/config"), ".husky/_")

	run = u.startInside("echo x >.envrc")
	tray.Choose(".envrc", "Allow for this project")
	run.Wait()
	notifications.AwaitClosed(".envrc")
	u.works("echo y >.envrc")
	testbed.Contains(t, u.OK("paddock", "grants"), u.Path(".envrc"), "writes allowed in "+u.Project)

	u.inside("echo data >~/exports/a.csv")
	testbed.Contains(t, notifications.Await("exports").Body, "outside the project", "opens ~/exports for")
	desktop.Screenshot("outside-notification")
	pressButton(desktop, 0)
	testbed.Eventually(t, "the grant", func() bool { return strings.Contains(u.Read(userSettings), "~/exports") })
	u.works("echo data >~/exports/a.csv")
}
