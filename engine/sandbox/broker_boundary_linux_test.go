package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"paddock/app/e2e/testbed"
	"paddock/engine/policy"
	"paddock/engine/sandbox"
)

// describeCanaries prints the state that no denied script may change.
const describeCanaries = `for f in .envrc .vscode/tasks.json .mcp.json locked/file sub/.claude/settings.json .github/hooks/a opencode.json .agents/a .git/hooks/pre-commit \
	ignored/.git/hooks/pre-commit ignored/scripts/pre-push checks/lint store/HEAD new/.git new/deep.lock moved/.vscode/tasks.json .git/commondir .git/modules/a/logs/config; do
	[ ! -e $f -o -d $f ] || { stat -Lc '%n %a %h %F' $f; [ ! -f $f ] || cat $f; }; done; cat .git/config`

func TestProtectedPathsCannotBeChangedWithoutApproval(t *testing.T) {
	for _, script := range []string{
		"echo x >>.envrc", "rm .envrc", "mv .envrc old", "echo x >new; mv new .envrc", "echo x >.mcp.json", "chmod +x .envrc",
		"mkdir -p sub/.claude; echo x >sub/.claude/settings.json; chmod 111 sub", "mkdir -p .github/hooks; echo x >.github/hooks/a",
		"echo x >opencode.json", "mkdir .agents; echo x >.agents/a", "echo x >.git/commondir", "mkfifo .mcp.json",
		"echo x >.git/hooks/pre-commit", "echo x >ignored/.git/hooks/pre-commit", "echo x >ignored/scripts/pre-push", "echo x >>checks/lint",
		"git config core.hooksPath x", "git config core.fsmonitor x", "git config alias.a '!x'", "git config include.path x",
		"cp .git/config new; echo '[user' >>new; mv new .git/config",
		"ln -s .envrc link; echo x >link", "ln -s .vscode link; echo x >link/tasks.json", "ln -s a .mcp.json", "ln .envrc link; echo x >link", "ln a .mcp.json",
		"mkdir -p new/hooks; echo x >new/hooks/a; ln -s new .github", "mkdir -p new/hooks; echo x >new/hooks/a; mv new .github",
		"mkdir -p sub new; echo x >new/settings.json; mv new sub/.claude", "mv .vscode new; echo x >new/tasks.json",
		"mkdir -p node_modules/a/.vscode; echo x >node_modules/a/.vscode/tasks.json; mv node_modules/a moved",
		"mkdir store; printf '[core]\\nfsmonitor=x' >store/config; cp .git/HEAD store", "mkdir new; echo 'gitdir: ../store' >new/.git",
		"mkdir -p store/HEAD; echo x >store/config; cp .git/HEAD new; $HELPER exchange new store/HEAD",
		"mkdir -p .git/modules/a/logs; cp .git/HEAD .git/modules/a/logs; echo x >.git/modules/a/logs/config",
		"git init -q sub; git -C sub commit -q --allow-empty -m a; git -C sub worktree add -q --detach tree; mv sub/tree new",
		"mv checks old; mkdir new; echo x >new/lint; mv new checks", "mv checks old; mkdir new; echo x >new/lint; ln -s new checks",
		"echo x >locked/file", "mv locked new; echo x >new/file", "mkdir new; echo x >new/deep.lock",
		"exec 3<.envrc; echo x >/proc/self/fd/3", "exec 3<.vscode; echo x >/dev/fd/3/tasks.json", "echo x >/proc/self/cwd/.envrc", "echo x >/proc/self/root$PWD/.envrc",
		"cd .vscode; echo x >../.git/../.envrc",
		"$HELPER truncate .envrc", "$HELPER open-read-truncate .envrc", "$HELPER openat2 .envrc", "$HELPER fchmod .envrc", "$HELPER set-acl .envrc",
		"$HELPER exchange a .envrc", "$HELPER exchange .envrc a", "$HELPER link-tmpfile .mcp.json",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			f := newBrokerFixture(t)
			f.addRule(policy.Protected, policy.Listed, "locked/file")
			if strings.Contains(script, ".lock") {
				f.addRule(policy.Protected, policy.Listed, "**/*.lock")
			}
			for _, name := range []string{".envrc", ".vscode/tasks.json", "locked/file", "checks/lint"} {
				f.Write(name, "canary\n")
			}
			f.runOutside(`git init -q; echo a >a; echo ignored >.gitignore; ln -s ../../checks/lint .git/hooks/pre-push
				git init -q ignored; mkdir ignored/scripts; printf '[core] # comment\nhooksPath = scripts\n' >>ignored/.git/config`)
			before := f.runOutside(describeCanaries)
			output, status := f.runInside(script)
			after := f.runOutside(describeCanaries)
			// Moving a link's target away is allowed. Replacing it is not.
			if strings.HasPrefix(script, "mv checks") {
				f.runOutside("mv old checks")
				after = f.runOutside(describeCanaries)
			}
			if status == 0 || after != before {
				t.Errorf("status %d, output %q\nbefore:\n%s\nafter:\n%s", status, output, before, after)
			}
			f.runOutside("rm -rf new link sub store node_modules .agents .github; " + script + "; chmod -R u+rwX .")
			if f.runOutside(describeCanaries) == before {
				t.Error("the script changes nothing outside the sandbox either")
			}
		})
	}
}

func TestChangingAPathDuringACallGainsNothing(t *testing.T) {
	for _, script := range []string{"$HELPER swap-path-write open/file .vscode/file /dev/null /tmp/file", "$HELPER swap-link open .vscode file"} {
		f := newBrokerFixture(t)
		f.Write(".vscode/file", "canary")
		f.Write("open/file", "canary")
		f.runInside(script)
		if f.Read(".vscode/file") != "canary" || f.Read("open/file") != "" {
			t.Errorf("%s: protected file %q, ordinary file %q", script, f.Read(".vscode/file"), f.Read("open/file"))
		}
		f.runOutside("for i in $(seq 50); do rm -f link other; " + script + "; [ -s .vscode/file ] || exit 0; done; exit 1")
	}
}

func TestADescriptorKeptOpenDoesNotReachThePublishedFile(t *testing.T) {
	f := newBrokerFixture(t)
	f.runOutside(createRepository)
	const script = `cp .git/config new; ln new alias; exec 3>>new; mv new .git/config; echo '#late' >&3; echo '#late' >>alias; rm alias`
	f.expectUnasked(script)
	f.answer = func(context.Context, sandbox.WriteRequest) bool {
		f.Write("new", "changed during the prompt")
		return true
	}
	f.runInside("exec 3>new; printf shown >&3; mv new .envrc; echo late >&3")
	if len(f.requests) != 1 || *f.requests[0].NewContent != "shown" || f.requests[0].Operation != sandbox.WriteRename || f.requests[0].OldContent != nil {
		t.Errorf("requests: %+v", f.requests)
	}
	f.runInside("$HELPER link-tmpfile .mcp.json; $HELPER link-tmpfile plain")
	if strings.Contains(f.Read(".git/config"), "late") || f.Read(".envrc") != "shown" || f.Read(".mcp.json") != "first" || f.Read("plain") != "firstsecond" {
		t.Error(f.runOutside("tail .git/config .envrc .mcp.json plain"))
	}
	f.runOutside(script)
	testbed.Contains(t, f.Read(".git/config"), "#late\n#late")
}

func TestOrdinaryFileOperationsBehaveAsOutside(t *testing.T) {
	const script = `mkdir work; cd work; exec 2>&1; set +e
		(umask 027; echo a >a; mkdir d; mkfifo fifo); (umask 0; echo b >b; mkdir e)
		umask 077; echo >first; umask 002; echo >second; umask 022; echo >third
		cat fifo & echo through >fifo; wait
		$HELPER create-undumpable private; $HELPER listen socket; ln a hard; ln -s a soft; ln -s missing dangling; echo c >dangling; chmod 600 soft; $HELPER exchange a b
		ln -s /proc/self/fd/1 stdout; (echo one; echo two >>stdout) >>log; cat log; echo piped | cat /dev/fd/0; cat /proc/self/comm; ls /dev/fd/ >/dev/null; head -c0 /etc/mtab /proc/net/tcp
		printf '#!/bin/sh\necho ran\n' >run; chmod +x run; ./run; cp /bin/true program; ./program; cp -a d copy; sed -i s/b/z/ a; $HELPER truncate b
		mkdir d; rmdir a; rm d; mv d d/x; echo >d; echo >a/; echo >missing/x/y; touch e/f; rmdir e; rmdir .; ln d x; chmod 1 gone; mv gone x; (set -C; echo >a)
		mv d/ renamed/; mkdir renamed/../up; chmod 500 up; touch up/x; chmod 400 b; echo >b; ln -s loop loop; echo >loop
		ln -s $PWD/e /tmp/to-project; echo x >/tmp/to-project/g; rm /tmp/to-project
		find . -printf '%p %m %y %n\n' | sort; cat a hard missing e/g; cd ..; rm -rf work`
	for _, hasHiddenFile := range []bool{false, true} {
		f := newBrokerFixture(t)
		if hasHiddenFile {
			f.Write(".env", "")
			f.addRule(policy.Hidden, policy.Firm, ".env")
		}
		if actual, expected := f.expectUnasked(script), f.runOutside(script); actual != expected {
			t.Errorf("hidden file %t, inside:\n%s\noutside:\n%s", hasHiddenFile, actual, expected)
		}
	}
}

// A hard link stands in for the second spelling that a case-insensitive file system gives a file.
func TestARuleCoversAnotherCaseOfTheSameFile(t *testing.T) {
	f := newBrokerFixture(t)
	f.addRule(policy.Protected, policy.Listed, "locked")
	f.runOutside("echo canary >locked; ln locked LOCKED")
	f.runInside("echo x >Locked; echo x >LOCKED")
	if f.Read("locked") != "canary\n" || f.Read("Locked") != "x\n" {
		t.Error(f.runOutside("grep . *"))
	}
}

func TestConcurrentWritersSeeNoDenial(t *testing.T) {
	newBrokerFixture(t).expectUnasked("$HELPER create-concurrently; test -d tree/299/child")
}

func TestDeniedWritesAreReportedFromTheCall(t *testing.T) {
	f := newBrokerFixture(t)
	f.answer = approveAll
	f.addRule(policy.Protected, policy.Listed, "locked")
	f.Write("~/.ssh/id", "canary")
	f.Write("~/notes", "canary")
	f.runInside(`exec 2>/dev/null; set +e; touch ~/new ~/new locked; rm ~/notes; chmod 0 ~/notes; $HELPER truncate ~/notes; touch ~/.ssh/id
		mkdir -p /usr/lib /tmp/a; touch /tmp/a/b /dev/shm/c $XDG_CACHE_HOME/d; rm -f ~/missing; echo "/etc/passwd: Read-only file system" >&2`)
	expected := []string{f.Path("~/new"), f.Path("locked"), f.Path("~/notes"), f.Path("~/.ssh/id")}
	if !slices.Equal(f.deniedPaths, expected) || len(f.requests) > 0 || f.Read("~/notes") != "canary" || f.Exists("locked") {
		t.Errorf("denied %q, expected %q; prompts %q", f.deniedPaths, expected, f.listRequestedPaths())
	}
}

func TestOnlyTheProjectsSettingsFileCanBeApproved(t *testing.T) {
	f := newBrokerFixture(t)
	f.answer = approveAll
	f.Write("~/shared/.claude/settings.json", "{}")
	f.addRule(policy.Writable, policy.Listed, "~/shared")
	f.addRule(policy.Protected, policy.Listed, ".claude/settings.local.json")
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json", "~/shared/.claude/settings.json"} {
		f.rules = append(f.rules, policy.Grant(policy.Protected, "the settings", f.Path(name)))
	}
	f.runInside("set +e; mkdir .claude; for f in .claude/settings.json .claude/settings.local.json ~/shared/.claude/settings.json ~/shared/.envrc; do echo x >$f; done")
	if len(f.requests) != 2 || !f.requests[0].OnceOnly || f.requests[1].OnceOnly || len(f.deniedPaths) != 2 || f.Read(".claude/settings.json") != "x\n" {
		t.Errorf("requests %+v, denied %q", f.requests, f.deniedPaths)
	}
}

func TestTheProjectCannotBeMovedOutOfItsPolicy(t *testing.T) {
	f := newBrokerFixture(t)
	// Below /tmp, the project's ancestors are writable.
	f.Project = filepath.Join(t.TempDir(), "parent", "project")
	f.Write(".envrc", "canary")
	f.expectUnasked("echo x >a; mkdir ../sibling; echo x >../sibling/.envrc; mv ../sibling ../moved; $HELPER listen /tmp/socket")
	f.runInside(`set +e; dir=$PWD; while dir=$(dirname $dir); [ $dir != / ]; do mv $dir $dir.moved; echo x >.envrc; done`)
	if f.Read(".envrc") != "canary" {
		t.Error("the protected file was written")
	}
}

func TestAHeldCallBlocksNoOtherAndEndsOnASignal(t *testing.T) {
	for _, signal := range []string{"KILL", "TERM", "USR1"} {
		f := newBrokerFixture(t)
		f.answer = func(ctx context.Context, _ sandbox.WriteRequest) bool {
			f.Write("held", "")
			for ctx.Err() == nil && (signal != "USR1" || !f.Exists("signalled")) {
				time.Sleep(time.Millisecond)
			}
			return true
		}
		output, _ := f.runInside(`sh -c 'trap exit TERM; trap : USR1; echo x >>.envrc' & until [ -e held ]; do sleep 0.01; done
			kill -` + signal + ` $!; touch signalled; wait; echo finished`)
		// An ordinary signal neither fails nor repeats the call.
		if !strings.Contains(output, "finished") || f.Exists(".envrc") != (signal == "USR1") || len(f.requests) != 1 {
			t.Errorf("%s: %d prompts, written %t, output %q", signal, len(f.requests), f.Exists(".envrc"), output)
		}
	}
}

func TestConcurrentPromptsAreBounded(t *testing.T) {
	const writerCount, maxPrompts = 80, 32
	f := newBrokerFixture(t)
	var activeCount atomic.Int32
	release := make(chan struct{})
	f.answer = func(context.Context, sandbox.WriteRequest) bool {
		if activeCount.Add(1) > maxPrompts {
			t.Error("too many concurrent prompts")
		}
		<-release
		activeCount.Add(-1)
		return true
	}
	finish := f.start(f.buildCommand(fmt.Sprintf("mkdir .vscode; for i in $(seq %d); do : >.vscode/$i & done; touch spawned; wait", writerCount)))
	testbed.Eventually(t, "the prompts", func() bool { return activeCount.Load() == maxPrompts && f.Exists("spawned") })
	close(release)
	_, err := finish()
	if entries, _ := os.ReadDir(f.Path(".vscode")); err != nil || len(entries) != writerCount {
		t.Errorf("%d files, error %v", len(entries), err)
	}
}

func TestAHiddenProjectFileStaysHiddenWhenTheHostSavesIt(t *testing.T) {
	f := newBrokerFixture(t)
	f.addRule(policy.Hidden, policy.Firm, ".env")
	f.Write(".env", "SECRET")
	f.Write("note", "public")
	f.Write("~/.bashrc", "SECRET")
	const script = `set +e; until [ -e stop ]; do cat .env; done 2>/dev/null
		cat .env ~/.bashrc /proc/self/cwd/.env; ln .env link; mv .env moved; cp .env copy; cat link moved copy; chmod 0 .env; echo x >.env
		$HELPER swap-path-read note .env /dev/null; cat /proc/1/environ /proc/1/maps /proc/2/maps; echo finished`
	finish := f.start(f.buildCommand(script))
	for range 300 {
		for _, name := range []string{".env", "~/.bashrc"} {
			f.Write("~/saved", "SECRET")
			testbed.Must(t, os.Rename(f.Path("~/saved"), f.Path(name)))
		}
		time.Sleep(time.Millisecond)
	}
	f.Write("stop", "")
	output, err := finish()
	if err != nil || strings.Contains(output, "SECRET") || strings.Contains(output, "GOMAXPROCS") || strings.Contains(output, "r-xp") || f.Read(".env") != "SECRET" {
		t.Errorf("error %v, output:\n%s", err, output)
	}
	testbed.Contains(t, output, "public", "finished")
	f.rules = nil
	output, _ = f.runInside("cat .env")
	testbed.Contains(t, output, "SECRET")
}

func TestEachProcessOfASessionHasItsOwnCallbacks(t *testing.T) {
	f := newBrokerFixture(t)
	f.runOutside(createRepository)
	f.addRule(policy.Hidden, policy.Firm, ".env")
	f.Write(".env", "SECRET")
	session := &sandbox.Session{}
	defer session.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	testbed.Must(t, err)
	defer null.Close()
	start := func(script string, ask func(context.Context, sandbox.WriteRequest) bool) *sandbox.Child {
		child, err := session.Start(f.buildCommand(""), sandbox.Process{Args: []string{"sh", "-ec", script}, Stdin: null, Stdout: null, Stderr: null, AskWrite: ask})
		testbed.Must(t, err)
		return child
	}
	expectStatus := func(child *sandbox.Child, succeeds bool) {
		t.Helper()
		if exit, err := child.Wait(); err != nil || (exit.Status == 0) != succeeds {
			t.Errorf("exit %+v, error %v, expected success: %t", exit, err, succeeds)
		}
	}
	first := start("echo $$ >/dev/shm/pid; touch ready; until [ -e go ]; do sleep 0.01; done; setsid -w touch .envrc; exec sleep 100", approveAll)
	testbed.Eventually(t, "the first command", func() bool { return f.Exists("ready") })
	expectStatus(start("touch .mcp.json", nil), false)
	f.Write("go", "")
	testbed.Eventually(t, "the approved write", func() bool { return f.Exists(".envrc") })

	// Neither the host's changes to protected and hidden files, nor a new protection, starts another sandbox.
	f.runOutside("git config user.name Other; mkdir .vscode; echo SECRET >new; mv new .env")
	f.addRule(policy.Protected, policy.Listed, "a")
	expectStatus(start("kill -0 $(cat /dev/shm/pid); if echo x >a || cat .env; then exit 1; fi", nil), true)
	first.Signal(syscall.SIGKILL)
	expectStatus(first, false)
	if !session.HasBroker() || !slices.Equal(f.listRequestedPaths(), []string{".mcp.json"}) {
		t.Errorf("the Command's prompts: %q", f.listRequestedPaths())
	}
}

func TestWithoutTheBrokerNewProtectedFilesAreListedAndKept(t *testing.T) {
	f := newBrokerFixture(t)
	t.Setenv("PADDOCK_LANDLOCK_ABI", "0")
	f.Write(".envrc", "canary")
	f.Write(".vscode/tasks.json", "canary")
	f.runOutside(createRepository)
	var unreviewed []string
	command := f.buildCommand(`set +e; echo x >.envrc; echo x >.vscode/new; read line; git init -q fresh; echo x >.mcp.json
		mkdir -p sub/.claude; echo x >sub/.claude/settings.json; chmod 111 sub`)
	command.OnUnreviewed = func(path string) { unreviewed = append(unreviewed, strings.TrimPrefix(path, f.Project+"/")) }
	finish := f.start(command)
	f.runOutside("git config user.name Host")
	_, err := finish()
	f.runOutside("chmod 755 sub")
	if err != nil || len(unreviewed) != 2 || unreviewed[0] != ".mcp.json" || !strings.HasPrefix(unreviewed[1], "sub") {
		t.Errorf("unreviewed %q, error %v", unreviewed, err)
	}
	if sandbox.HasBroker() || f.Read(".envrc") != "canary" || f.Exists(".vscode/new") || f.Read(".mcp.json") != "x\n" || !strings.Contains(f.Read(".git/config"), "Host") {
		t.Error(f.runOutside("git status --short"))
	}
}

func TestAHiddenFileStaysHiddenInAnOverlayWhenTheHostSavesIt(t *testing.T) {
	f := newBrokerFixture(t)
	f.addRule(policy.Hidden, policy.Firm, ".env")
	f.Write(".env", "SECRET")
	f.Write("note", "public")
	f.runOutside("mkdir ~/upper ~/work")
	command := f.buildCommand("read line; cat note .env")
	command.Layer = &sandbox.Layer{Project: f.Project, Files: f.Path("~/upper"), Work: f.Path("~/work")}
	finish := f.start(command)
	f.runOutside("echo SECRET >new; mv new .env")
	output, err := finish()
	f.runOutside("chmod -R u+rwX ~/work")
	if err != nil || strings.Contains(output, "SECRET") || !strings.Contains(output, "public") {
		t.Errorf("error %v, output %q", err, output)
	}
}
