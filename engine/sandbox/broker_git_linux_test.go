package sandbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"paddock/app/e2e/testbed"
	"paddock/engine/policy"
)

func TestOrdinaryGitCommandsNeedNoPrompt(t *testing.T) {
	f := newBrokerFixture(t)
	f.addRule(policy.Writable, policy.Listed, "~/remotes")
	f.runOutside(`mkdir ~/remotes; cd ~/remotes; git init -q library; git init -q source; cd library; echo a >a; git add a; git commit -qm a
		cd ../source; git submodule -q add ~/remotes/library libs/one; git commit -qm a; git clone -q --bare . ../origin.git`)
	for _, script := range []string{
		"git clone -q ~/remotes/origin.git .; test -z \"$(git status --short)\"",
		"git submodule -q update --init; test -f libs/one/a; git -C libs/one switch -qc topic; git -C libs/one config user.name B",
		"git switch -qc topic; echo b >b; git add b; git commit -qm b; git push -qu origin topic",
		"git remote add other https://one.test/a; git branch -m renamed; git config user.name A; git remote rename other third; git remote remove third",
		"git submodule -q add ~/remotes/library second; git commit -qm second; git submodule -q deinit second",
		"git worktree add -q tree; git -C tree commit -q --allow-empty -m c; git worktree move tree moved; git worktree remove moved",
		"git worktree add -q .claude/worktrees/a; echo x >.claude/worktrees/a/b; git worktree remove -f .claude/worktrees/a",
		"git init -q fresh; git init -q --bare bare; git clone -q --recurse-submodules ~/remotes/origin.git cloned; mv cloned other; rm -rf fresh bare other",
		"touch untracked; git stash -uq; git stash pop -q; git clean -fdxq; git gc -q; git sparse-checkout set libs; git sparse-checkout disable",
		"mkdir -p node_modules/.staging/.vscode; echo x >node_modules/.staging/.vscode/tasks.json; mv node_modules/.staging node_modules/a; rm -r node_modules",
	} {
		f.expectUnasked(script)
	}
	f.runOutside("git fsck; git init -q nested; echo x | tee nested/.envrc nested/.git/hooks/pre-push; git -C nested config core.pager x")
	f.expectUnasked("rm -rf nested")
	testbed.Contains(t, f.Read(".git/config"), `[branch "renamed"]`, "name = A")
}

func TestALinkedWorktreesRepositoryIsProtected(t *testing.T) {
	f := newBrokerFixture(t)
	f.runOutside(createRepository + "; git worktree add -q ../linked")
	f.Project = f.Path("../linked")
	f.expectUnasked("echo b >b; git add b; git commit -qm b; git config user.name A; git worktree add -q inner")
	for _, script := range []string{"echo x >$(git rev-parse --git-path hooks)/post-merge", "git config core.editor x", "echo 'gitdir: x' >.git", "echo x >$(git rev-parse --git-dir)/commondir"} {
		if _, status := f.runInside(script); status == 0 || len(f.requests) != 1 {
			t.Errorf("%s: status %d, prompts %q", script, status, f.listRequestedPaths())
		}
	}
}

func TestAPromptShowsTheChangeToAGitConfig(t *testing.T) {
	f := newBrokerFixture(t)
	f.runOutside(createRepository)
	before := f.Read(".git/config")
	f.answer = approveAll
	f.runInside("git config core.hooksPath tools")
	if len(f.requests) != 1 || *f.requests[0].OldContent != before || *f.requests[0].NewContent != f.Read(".git/config") {
		t.Fatalf("requests: %+v", f.requests)
	}
	testbed.Contains(t, f.Read(".git/config"), "hooksPath = tools")
}

func TestAGitFileThatLeadsElsewhereNeedsApproval(t *testing.T) {
	f := newBrokerFixture(t)
	f.runInside("git init -q --separate-git-dir /tmp/store tree || true")
	if f.Exists("tree/.git") || !slices.Equal(f.deniedPaths, []string{f.Path("tree/.git")}) {
		t.Errorf("denied: %q", f.deniedPaths)
	}
	f.answer = approveAll
	f.runInside("git init -q --separate-git-dir /tmp/store tree")
	testbed.Contains(t, f.Read("tree/.git"), "gitdir: /tmp/store")
}

func TestADeniedCheckoutNamesTheStaleFiles(t *testing.T) {
	f := newBrokerFixture(t)
	f.Write(".vscode/tasks.json", "main")
	f.runOutside(createRepository + "; git switch -qc topic; echo topic >.vscode/tasks.json; git commit -qam topic")
	f.runInside("git switch -q main")
	if !slices.Equal(f.deniedPaths, []string{f.Path(".vscode/tasks.json")}) || f.Read(".vscode/tasks.json") != "topic\n" {
		t.Errorf("denied: %q", f.deniedPaths)
	}
}

func TestTheHostsChangesAreNeverTouched(t *testing.T) {
	f := newBrokerFixture(t)
	f.Write(".mcp.json", "main")
	f.Write(".envrc", "first")
	f.Write(".vscode/tasks.json", "{}")
	f.runOutside(createRepository + "; git switch -qc topic; echo topic >.mcp.json; git commit -qam topic")
	finish := f.start(f.buildCommand("read line; set +e; for f in .mcp.json .envrc cloned/.vscode/tasks.json .git/config; do echo x >>$f; done; echo finished"))
	f.runOutside("git switch -q main; git config alias.s status; git config core.pager cat; mv .envrc .envrc~; echo second >.envrc; git clone -q . cloned")
	const describe = "git status --short; cat .mcp.json .envrc cloned/.vscode/tasks.json .git/config"
	expected := f.runOutside(describe)
	output, err := finish()
	if actual := f.runOutside(describe); err != nil || actual != expected || !strings.Contains(output, "finished") {
		t.Errorf("error %v, output %q, state:\n%s", err, output, actual)
	}
}

// drawOperation returns a shell command. $F and $G are files, $D a directory and $B a branch.
func drawOperation(t *rapid.T) string {
	files := rapid.SampledFrom([]string{"a", "src/b", ".envrc", ".mcp.json", ".vscode/tasks.json", ".claude/commands/c.md", ".claude/settings.json", "src/.idea/d", ".husky/pre-push"})
	operation := rapid.SampledFrom([]string{
		"mkdir -p $(dirname $F); echo $N >>$F", "mkdir -p $(dirname $F); echo $N >tmp; mv tmp $F", "rm $F", "mv $F $G", "cp $F $G", "chmod +x $F", "ln -sf $PWD/a $F",
		"sed -i s/^/$N/ $F", "rm -r $D", "mv $D $D.old", "mv $D.old $D", "git mv $F $G",
		"git add -A; git commit -m $N", "git add -A; git commit -m $N", "git switch $B", "git switch $B", "git switch -c $B$N", "git merge --no-edit $B || git merge --abort",
		"git rebase $B || git rebase --abort", "git cherry-pick $B || git cherry-pick --abort", "git stash -u", "git stash pop", "git reset --hard $B", "git checkout $B -- $F", "git clean -fd",
		"git branch -m r$N", "git config user.name n$N", "git config alias.a$N '!true'", "git remote add r$N https://one.test/$N", "git push -u origin HEAD", "git pull --no-rebase --no-edit origin $B",
		"git worktree add .git/trees/t$N $B", "git tag t$N", "git gc -q",
	}).Draw(t, "operation")
	return fmt.Sprintf("F=%s G=%s D=%s B=%s N=%d; (%s) >/dev/null 2>&1; echo $?\n", files.Draw(t, "F"), files.Draw(t, "G"),
		rapid.SampledFrom([]string{"src", ".vscode", ".claude"}).Draw(t, "D"), rapid.SampledFrom([]string{"main", "topic"}).Draw(t, "B"), rapid.IntRange(1, 5).Draw(t, "N"), operation)
}

func TestGitGivesTheSameResultInsideAsOutside(t *testing.T) {
	f := newBrokerFixture(t)
	f.answer = approveAll
	f.rules = append(f.rules, policy.Grant(policy.Protected, "the settings", f.Path(".claude/settings.json")))
	for _, name := range []string{"src/b", ".envrc", ".vscode/tasks.json", ".claude/commands/c.md", ".claude/settings.json"} {
		f.Write(name, "main\n")
	}
	f.runOutside(createRepository + `; git switch -qc topic; echo topic | tee .mcp.json .vscode/tasks.json .claude/settings.json; git rm -qr .claude/commands
		git add -A; git commit -qm topic; git clone -q --bare --template= . .git/origin; git remote add origin .git/origin; rm .git/hooks/*; cp -a . ~/template`)
	const reset = "find . -mindepth 1 -delete; cp -a ~/template/. ."
	const describe = `find . -name .git -prune -o -printf '%p %m %y %l\n' -type f -exec cat {} + | sort; git ls-files -s; git for-each-ref; cat .git/HEAD .git/config; git status --short`
	rapid.Check(t, func(r *rapid.T) {
		script := "set +e\n" + strings.Join(rapid.SliceOfN(rapid.Custom(drawOperation), 4, 14).Draw(r, "operations"), "")
		f.runOutside(reset)
		expected := f.runOutside(script) + f.runOutside(describe)
		f.runOutside(reset)
		actual, _ := f.runInside(script)
		actual += f.runOutside(describe)
		if actual != expected {
			r.Fatalf("%s\ninside:\n%s\noutside:\n%s\ndenied: %q", script, actual, expected, f.deniedPaths)
		}
	})
}
