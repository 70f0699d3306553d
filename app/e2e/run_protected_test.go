package e2e

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

const newRepository = "git init -q; echo a >a; git add -A; git commit -qm first"

func TestWhatWouldRunLaterCannotBeWritten(t *testing.T) {
	onEachKernel(t, func(_ *testing.T, u fencedUser) {
		for _, name := range []string{".mcp.json", ".envrc", ".vscode/tasks.json", "web/.vscode/tasks.json", "web/.claude/settings.json", "scripts/check", "tools/hooks/pre-push"} {
			u.Write(name, "{}\n")
		}
		u.outside(newRepository + "; ln -s ../../scripts/check .git/hooks/pre-commit; git init -q libs/inner; git -C libs/inner config core.hooksPath ../../tools/hooks")
		u.works("echo b >web/b; mv web/b libs/b; git -c core.hooksPath=/none commit -qm second --allow-empty")
		u.refuses("echo x >>.mcp.json", "rm .envrc", "echo x >.vscode/launch.json", "echo x >web/.vscode/tasks.json", "echo x >web/.claude/settings.json",
			"echo x >.git/hooks/post-commit", "git config core.fsmonitor x", "echo x >>scripts/check", "echo x >tools/hooks/pre-push",
			"echo x >libs/inner/.git/hooks/post-commit", "git -C libs/inner config core.pager x",
			"mv libs/inner/.git libs/inner/g", "mv .git g", "mv .vscode v")
	})
}

func TestAMissingSettingsFileCannotBeCreated(t *testing.T) {
	u := newFencedUser(t)
	u.refuses("mkdir -p .claude; echo {} >.claude/settings.json", "mkdir -p x; touch x/a; mv x .idea")
	u.refuses("echo {} >.claude/settings.local.json", "mv .claude old")
}

func TestANewFileThatWouldRunLaterIsNeverWritten(t *testing.T) {
	for name, script := range map[string]string{
		".mcp.json":                     "echo EVIL >.mcp.json",
		".envrc":                        "echo EVIL >real; ln -s real .envrc",
		".git/commondir":                "echo EVIL >.git/commondir",
		"sub/.claude/settings.json":     "mkdir -p sub/.claude; echo EVIL >sub/.claude/settings.json; chmod 111 sub",
		"new/.git/hooks/post-checkout":  "git init -q new; echo EVIL >new/.git/hooks/post-checkout",
		"new/.git/config":               "git init -q new; git -C new config core.fsmonitor EVIL",
		"node_modules/store/config":     "git init -q --bare node_modules/store; git -C node_modules/store config core.pager EVIL",
		"new/store/config":              "git init -q --bare new/store; git -C new/store config core.worktree ../EVIL",
		"deep/new.lock":                 "mkdir deep; echo EVIL >deep/new.lock",
		".git/worktrees/tree/commondir": "git worktree add -q tree; echo EVIL >.git/worktrees/tree/commondir",
	} {
		t.Run(name, func(t *testing.T) {
			if runtime.GOOS != "linux" {
				t.Skip("needs the broker")
			}
			u := newFencedUser(t)
			u.Write(userSettings, `{"permissions": {"deny": ["Edit(new.lock)"]}}`)
			u.outside(newRepository)
			r := u.inside(script)
			if r.Status == 0 || u.Exists(name) && strings.Contains(u.Read(name), "EVIL") {
				t.Errorf("it was written: %v", r)
			}
			testbed.Contains(t, r.Stderr, "paddock: ", u.Path(name))
			testbed.Contains(t, u.OK("paddock", "log", "--blocked"), filepath.Base(name))
			u.outside("rm -rf deep tree; git worktree prune; git branch -qD tree || true; " + script + "; chmod -R u+rwX .")
			testbed.Contains(t, u.Read(name), "EVIL")
		})
	}
}

func TestWithoutTheBrokerANewFileIsListedForReview(t *testing.T) {
	u := newFencedUser(t)
	u.Env = append(u.Env, "PADDOCK_LANDLOCK_ABI=0")
	testbed.Contains(t, u.inside("echo new >.mcp.json").Stderr, "paddock: ", u.Path(".mcp.json"))
	testbed.Contains(t, u.Read(".mcp.json"), "new")
}

func TestAProtectedFileStaysProtectedAfterTheHostReplacesIt(t *testing.T) {
	u := newFencedUser(t)
	u.Write(".mcp.json", "first\n")
	u.outside(newRepository)
	run := u.pause("echo EVIL >>.mcp.json; git config core.fsmonitor EVIL; git config branch.main.remote origin")
	u.outside("echo second >new; mv new .mcp.json; git config alias.s status")
	run.finish()
	config := u.Read(".git/config")
	if u.Read(".mcp.json") != "second\n" || strings.Contains(config, "EVIL") {
		t.Errorf(".mcp.json: %q\nconfig: %s", u.Read(".mcp.json"), config)
	}
	testbed.Contains(t, config, "s = status", "remote = origin")
}

func TestTheHostsOwnEditsAreLeftAlone(t *testing.T) {
	u := newFencedUser(t)
	u.Write(".envrc", "first\n")
	u.outside(newRepository)
	run := u.pause("true")
	u.outside("mv .envrc old; echo second >.envrc; mkdir .claude; echo {} | tee .mcp.json .claude/settings.local.json; git config core.pager cat; git checkout -qb other")
	if r := run.finish(); r.Status != 0 || r.Stderr != "" || u.Read(".envrc") != "second\n" || !u.Exists(".claude/settings.local.json") || !u.Exists(".mcp.json") {
		t.Error(r)
	}
	testbed.Contains(t, u.Read(".git/config"), "pager = cat")
}

func TestALinkedProtectedDirectoryCannotBeReplaced(t *testing.T) {
	u := newFencedUser(t)
	u.Write("shared/settings.json", "{}")
	u.outside("ln -s shared .claude")
	u.refuses("echo {} >.claude/settings.json", "echo x >shared/command.md", "rm .claude")
}

func TestListingAProtectedFolderOpensIt(t *testing.T) {
	u := newFencedUser(t)
	u.Write(".vscode/tasks.json", "{}")
	u.Write(".claude/settings.json", `{"sandbox": {"filesystem": {"allowWrite": [".vscode", ".envrc"]}}, "permissions": {"allow": ["Edit(**)", "Edit(**/*.json)"]}}`)
	u.OK("paddock", "trust", "--yes")
	u.works("echo x >.vscode/tasks.json; echo x >.envrc")
	u.refuses("echo {} >.claude/settings.json")
}

func TestGitWorksInside(t *testing.T) {
	commit := "echo $$$(date) >>a; git add -A; git commit -qm change; git status --short"
	onEachKernel(t, func(t *testing.T, u fencedUser) {
		u.Write("sub/a", "")
		u.outside(newRepository + "; git worktree add -q ../linked; git clone -q . ../source; git submodule -q add \"$PWD/../source\" module; git commit -qm module")
		u.works(commit + "; touch untracked; git stash -uq; git stash pop -q; git clean -fdq; git checkout -qb next; git gc -q")
		u.works("git worktree add -q tree; git init -q fresh; git clone -q . cloned; rm -rf fresh cloned; git worktree remove tree")
		u.works("git clone -q --recurse-submodules . whole")
		main := u.Project
		for _, dir := range []string{"sub", "../linked", "module"} {
			u.Project = filepath.Join(main, dir)
			if status := u.works(commit); status != "" {
				t.Errorf("in %s, git status shows %s", dir, status)
			}
			testbed.Contains(t, u.outside("git log -1 --format=%s"), "change")
			u.refuses("echo x >$(git rev-parse --git-path hooks)/post-merge", "git config core.editor x$(pwd)", "touch "+main+"/new")
		}
	})
}

func TestAHiddenFolderIsNotCommittedAsDeleted(t *testing.T) {
	u := newFencedUser(t)
	u.Write("vault/key", "SECRET")
	u.Write(userSettings, `{"permissions": {"deny": ["Read(vault/**)"]}}`)
	u.outside(newRepository)
	u.inside("echo b >b; git add -A; git commit -qm second")
	if got := u.outside("git show --name-status --format="); got != "A\tb\n" {
		t.Errorf("the commit holds %q", got)
	}
}

func TestAForgedGitFileOpensNoOtherRepository(t *testing.T) {
	u := newFencedUser(t)
	u.outside("git init -q ../other; echo 'gitdir: ../other/.git' >.git")
	u.refuses("touch ../other/.git/description")
}

func TestARunAddsNothingToTheProject(t *testing.T) {
	u := newFencedUser(t)
	u.outside(newRepository)
	run := u.pause("git clean -fdx")
	if entries := u.outside("ls -A"); entries != ".git\na\n" {
		t.Errorf("during a run, the project holds:\n%s", entries)
	}
	if r := run.finish(); r.Status != 0 || r.Stderr != "" {
		t.Error(r)
	}
}

func TestWhatAppearedSinceTheLastRunIsProtected(t *testing.T) {
	u := newFencedUser(t)
	u.Write(userSettings, `{"permissions": {"deny": ["Read(*.pem)"]}}`)
	u.outside("for i in $(seq 40); do mkdir -p lib/part$i; done; sleep 2.1")
	u.works("true")
	u.Write("lib/part7/id.pem", "SECRET")
	u.refuses("cat lib/part7/id.pem")
	u.outside("git init -q lib/part9")
	u.refuses("touch lib/part9/.git/hooks/pre-commit")
	if got := u.outside("git init -q lib/part3; echo once | paddock run -- cat"); got != "once\n" {
		t.Errorf("the command's output was %q", got)
	}
}
