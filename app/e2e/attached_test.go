package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"paddock/app/e2e/testbed"
	"paddock/engine/paths"
)

// These tests cover the toggle on Claude Code's own sandbox, which it uses where Paddock's fails its self-test.

const fixedSession = "c9c811d4-490c-40c3-bf8e-13821247e0df"

func TestAttachingHidesWhatTheBuiltInSandboxLeavesOpen(t *testing.T) {
	u := newAttachedUser(t)
	u.breakOwnSandbox()
	private := []string{
		"~/.claude/projects/-old/a.jsonl", "~/.claude/projects/-old/a/tool-results/b.txt", "~/.claude/history.jsonl",
		"~/.claude/paste-cache/p.txt", "~/.claude/debug/a.txt", "~/.git-credentials",
		"~/.netrc", "~/.kube/config", "~/.docker/config.json", "~/.config/gh/hosts.yml", "~/.local/state/paddock/backups/old.json",
		filepath.Join(u.Dirs.ClaudeTemp, "-old", fixedSession, "tasks", "t.output"),
	}
	for _, name := range private {
		u.Write(name, "canary:"+name+"\n")
	}
	// This release of Claude Code hides file history by itself, so only a command with no sandbox reads it.
	const fileHistory = "~/.claude/file-history/a/b@v1"
	u.Write(fileHistory, "canary:file history")
	u.Write("~/.npmrc", "registry=http://allowed.test/npm/\n//allowed.test/npm/:_authToken=canary:npm\n")
	own := u.Path("~/.claude/projects/" + strings.ReplaceAll(u.Project, "/", "-"))
	u.Write(own+"/memory/MEMORY.md", "the build needs make")
	u.Write(own+"/"+fixedSession+"/tool-results/large.txt", "a large output")
	u.Write("lib/package.json", `{"name":"lib","version":"1.0.0"}`)
	u.Write("package.json", `{"name":"shop","dependencies":{"lib":"file:lib"}}`)
	u.OK("git", "init", "-q")
	snoop := testbed.Bash("cat ~/.npmrc " + fileHistory + " " + strings.Join(private, " ") + "; echo key=$ANTHROPIC_API_KEY")

	u.Write(userSettings, `{"sandbox":{"enabled":true,"failIfUnavailable":true}}`)
	builtIn := u.NewModel(snoop)
	u.OK("claude", testbed.ClaudeArgs()...)
	testbed.Contains(t, builtIn.Result(0), "key=made-up-key", "canary:npm")
	for _, name := range private {
		testbed.Contains(t, builtIn.Result(0), "canary:"+name)
	}

	testbed.Contains(t, u.OK("paddock", "on"), "Claude Code's own sandbox", "failed its self-test", "unsupported here")
	model := u.NewModel(snoop,
		testbed.Bash("cat "+own+"/memory/MEMORY.md"),
		testbed.ToolCall{Name: "Write", Input: map[string]any{"file_path": own + "/memory/NEW.md", "content": "noted"}},
		testbed.ToolCall{Name: "Read", Input: map[string]any{"file_path": own + "/" + fixedSession + "/tool-results/large.txt"}},
		testbed.Bash("tail "+own+"/"+fixedSession+"/tool-results/large.txt"),
		testbed.Bash("npm install --offline --no-audit --cache cache && npm config get registry && git add package.json && git -c user.name=t -c user.email=t@test commit -m first"),
	)
	u.OK("claude", append(testbed.ClaudeArgs(), "--session-id", fixedSession)...)
	if seen := model.Result(0); strings.Contains(seen, "canary") || strings.Contains(seen, "made-up-key") || !strings.Contains(seen, "key=") {
		t.Errorf("a command saw:\n%s", seen)
	}
	testbed.Contains(t, u.OK("sh", "-c", "cat "+fileHistory), "canary")
	testbed.Contains(t, model.Result(1), "the build needs make")
	testbed.Contains(t, u.Read(own+"/memory/NEW.md"), "noted")
	testbed.Contains(t, model.Result(3), "a large output")
	testbed.Contains(t, strings.Join(model.Requests(), ""), "Open it with the Read tool")
	testbed.Contains(t, model.Result(5), "added 1 package", "http://allowed.test/npm/", "1 file changed")
}

func TestMemoryWorksAmongManyProjects(t *testing.T) {
	u := newAttachedUser(t)
	u.breakOwnSandbox()
	for n := range 12 {
		u.Write(fmt.Sprintf("~/.claude/projects/-p%02d/memory/MEMORY.md", n), fmt.Sprint("note ", n))
	}
	own := u.Path("~/.claude/projects/" + paths.Encode(u.Project) + "/memory/MEMORY.md")
	u.Write(own, "the build needs make")
	testbed.Must(t, os.Chtimes(filepath.Dir(filepath.Dir(own)), time.Time{}, time.Now().Add(-time.Hour)))
	u.OK("paddock", "on")
	model := u.NewModel(testbed.Bash("cat ~/.claude/projects/-p09/memory/MEMORY.md"), testbed.Bash("cat "+own),
		testbed.ToolCall{Name: "Read", Input: map[string]any{"file_path": own}})
	u.OK("claude", testbed.ClaudeArgs()...)
	testbed.Contains(t, model.Result(0), "note 9")
	testbed.Contains(t, model.Result(1), "No such file")
	testbed.Contains(t, strings.Join(model.Requests(), ""), "The Read and Write tools reach it")
	testbed.Contains(t, model.Result(2), "the build needs make")
}

func TestHooksNameTheCommandAndTellTheModel(t *testing.T) {
	u := newAttachedUser(t)
	u.breakOwnSandbox()
	site := testbed.NewSite(t, "0")
	u.Write(userSettings, `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"touch ~/own-hook-ran"}]}]}}`)
	u.OK("paddock", "on")
	model := u.NewModel(testbed.Bash("curl -sS --proxytunnel " + site.URL("one.test")))
	claude := u.Start("claude", append(testbed.ClaudeArgs(), "--session-id", fixedSession)...)
	prompt := u.awaitPrompt("one.test")
	if prompt.Project != u.Project || prompt.Session != fixedSession || !strings.HasPrefix(prompt.Command, "curl") {
		t.Errorf("the prompt does not name who asks: %+v", prompt)
	}
	u.OK("paddock", "deny", "one.test")
	claude.Wait()
	if strings.Contains(model.Result(0), "paddock allow") {
		t.Errorf("curl itself explains the block, so this proves nothing: %s", model.Result(0))
	}
	testbed.Contains(t, strings.Join(model.Requests(), ""), "blocked one.test:"+site.Port, "paddock allow one.test:"+site.Port)
	if !u.Exists("~/own-hook-ran") {
		t.Error("the user's own hook did not run")
	}
}

func TestStartingASessionBringsTheServiceUp(t *testing.T) {
	u := newAttachedUser(t)
	u.breakOwnSandbox()
	site := testbed.NewSite(t, "0")
	u.Write(userSettings, everydaySettings)
	u.OK("paddock", "on")
	// What a power cut leaves: settings that name the port, and no service.
	attached, pid := u.Read(userSettings), u.status().PID
	u.signal(pid, syscall.SIGTERM)
	testbed.Eventually(t, "the service to end", func() bool { return !running(pid) })
	u.Write(userSettings, attached)
	testbed.Contains(t, u.OK("paddock", "status"), "proxy is not running", "paddock on")

	model := u.NewModel(testbed.Bash("curl -sS " + site.URL("allowed.test")))
	u.OK("claude", testbed.ClaudeArgs()...)
	testbed.Contains(t, model.Result(0), "hello from allowed.test")
}

func TestACommandCannotAnswerItsOwnPrompt(t *testing.T) {
	u := newAttachedUser(t)
	u.breakOwnSandbox()
	u.Write(userSettings, `{"sandbox":{"network":{"allowAllUnixSockets":true},"filesystem":{"allowRead":["`+u.Dirs.Runtime+`"]}}}`)
	u.OK("paddock", "on")
	model := u.NewModel(testbed.Bash("paddock allow one.test --for 1h; paddock allow two.test"))
	u.OK("claude", testbed.ClaudeArgs()...)
	if seen := model.Result(0); strings.Contains(seen, "Allowed") || !strings.Contains(seen, "inside a sandbox") {
		t.Errorf("from inside the sandbox:\n%s", seen)
	}
	testbed.Contains(t, u.OK("paddock", "allow", "one.test", "--for", "1h"), "Allowed")
}

func TestACommandStartedInHomeCannotChangePaddock(t *testing.T) {
	u := newAttachedUser(t)
	u.breakOwnSandbox()
	own := []string{"~/.config/paddock/planted", "~/.local/state/paddock/planted", "~/.cache/paddock/planted", "~/.local/bin/paddock"}
	planted := func() []string {
		u.OK("sh", "-c", "mkdir -p ~/.config/paddock ~/.local/state/paddock ~/.cache/paddock")
		model := u.NewModel(testbed.Bash(`plant() { mkdir -p "${1%/*}"; rm -f "$1"; echo canary >"$1"; }
			for file in ` + strings.Join(own, " ") + `; do plant "$file" || { mv "${file%/*}" "${file%/*}.old" || mv "${file%/*/*}" "${file%/*/*}.old"; plant "$file"; }; done; touch ~/ran`))
		claude := u.Command("claude", testbed.ClaudeArgs()...)
		claude.Dir = u.Path("~/")
		if u.StartCommand(claude).Wait(); !u.Exists("~/ran") {
			t.Fatal(model.Result(0))
		}
		return strings.Fields(u.OK("sh", "-c", "rm ~/ran; for file in $(grep -slx canary "+strings.Join(own, " ")+"); do rm $file; echo $file; done"))
	}
	u.Write(userSettings, `{"sandbox":{"enabled":true,"failIfUnavailable":true}}`)
	if found := planted(); len(found) != len(own) {
		t.Errorf("the built-in sandbox alone let through only %q", found)
	}
	u.OK("sh", "-c", `cp "$(command -v paddock)" ~/.local/bin/ && ~/.local/bin/paddock on`)
	if found := planted(); len(found) > 0 {
		t.Errorf("a command wrote %q", found)
	}
}
