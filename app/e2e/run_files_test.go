package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

// fencedUser runs shell scripts inside and outside the sandbox.
type fencedUser struct{ attachedUser }

func newFencedUser(t *testing.T) fencedUser {
	t.Parallel()
	u := fencedUser{newAttachedUser(t)}
	u.Write("~/.gitconfig", "[user]\nname = T\nemail = t@example.test\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n")
	return u
}

// onEachKernel also takes the paths that a kernel with no Landlock, or an early one, would.
func onEachKernel(t *testing.T, test func(*testing.T, fencedUser)) {
	t.Parallel()
	for _, abi := range []string{"", "0", "3"} {
		t.Run("landlock="+abi, func(t *testing.T) {
			u := newFencedUser(t)
			u.Env = append(u.Env, "PADDOCK_LANDLOCK_ABI="+abi)
			test(t, u)
		})
	}
}

func (u fencedUser) outside(script string) string {
	u.T.Helper()
	return u.OK("sh", "-ec", script)
}

func (u fencedUser) inside(script string) testbed.Result {
	u.T.Helper()
	return u.Run("paddock", "run", "--", "sh", "-ec", script)
}

func (u fencedUser) works(script string) string {
	u.T.Helper()
	r := u.inside(script)
	if r.Status != 0 || strings.Contains(r.Stderr, "paddock:") {
		u.T.Errorf("%s: %v", script, r)
	}
	return r.Stdout
}

// refuses checks that each script fails inside, and then that it works outside.
func (u fencedUser) refuses(scripts ...string) {
	u.T.Helper()
	for _, script := range scripts {
		if r := u.inside(script); r.Status == 0 || r.Status == 125 || strings.Contains(r.Stdout, "SECRET") {
			u.T.Errorf("%s was not refused: %v", script, r)
		}
	}
	for _, script := range scripts {
		u.outside(script)
	}
}

// paused is a run that waits for the test between two scripts.
type paused struct {
	*testbed.Process
	input *os.File
}

func (u fencedUser) pause(after string) paused {
	u.T.Helper()
	read, write, err := os.Pipe()
	testbed.Must(u.T, err)
	defer read.Close()
	cmd := u.Command("paddock", "run", "--", "sh", "-c", "sleep 0.4; echo paused; read line; "+after)
	cmd.Stdin = read
	p := paused{u.StartCommand(cmd), write}
	testbed.Eventually(u.T, "the command to start", func() bool { return strings.Contains(p.Output(), "paused") || !p.Running() })
	return p
}

func (p paused) finish() testbed.Result {
	_ = p.input.Close()
	return p.Wait()
}

func TestOnlyTheProjectIsWritable(t *testing.T) {
	onEachKernel(t, func(t *testing.T, u fencedUser) {
		u.Write("~/notes", "mine")
		testbed.Contains(t, u.works(`mkdir a b; echo new >a/f; mv a/f b/; cat b/f ~/notes; echo scratch >"$(mktemp)"`), "new", "mine")
		u.outside("ln -s ~/notes link; ln -s ~ home; mkfifo ~/pipe")
		u.refuses("echo x >~/new", "echo x >>~/notes", "echo x >>link", "touch home/other", "touch ../sibling", "ln ~/notes hard", "chmod 600 ~/notes")
		if u.Read("b/f") != "new\n" {
			t.Error("the write did not reach the project")
		}
	})
}

func TestStartingInHomeOrRootMakesNothingWritable(t *testing.T) {
	u := newFencedUser(t)
	for _, dir := range []string{u.Dirs.Home, filepath.Dir(u.Dirs.Home), "/"} {
		u.Project = dir
		u.works("ls ~/code")
		u.refuses("touch ~/code/new")
	}
}

func TestStartingInTmpUsesTheSandboxsOwn(t *testing.T) {
	u := newFencedUser(t)
	u.Project = "/tmp"
	r := u.inside("echo made >made-in-a-sandbox; cat made-in-a-sandbox")
	if testbed.Contains(t, r.Stdout+r.Stderr, "made", "not visible"); u.Exists("made-in-a-sandbox") {
		t.Error("the host's /tmp was written")
	}
}

func TestCredentialsAreHiddenWithNoConfiguration(t *testing.T) {
	onEachKernel(t, func(t *testing.T, u fencedUser) {
		secrets := strings.Fields(`.ssh/id_ed25519 .gnupg/private-keys-v1.d/k .aws/credentials .config/gcloud/a .azure/a .kube/config .docker/config.json
			.git-credentials .config/gh/hosts.yml .netrc .npmrc .pypirc .cargo/credentials.toml .local/share/keyrings/login .mozilla/firefox/p/cookies
			.config/google-chrome/Default/Cookies .bash_history .zsh_history .bashrc .profile .claude/projects/p/s.jsonl .claude/.credentials.json
			.claude.json .codex/auth.json .local/state/paddock/backups/a .config/paddock/other`)
		for _, name := range secrets {
			u.Write("~/"+name, "# SECRET\n")
		}
		u.outside("ln -s ~/.ssh/id_ed25519 key; ln -s ~/.npmrc rc")
		read := "cat key rc; cd; cat " + strings.Join(secrets, " ") + "; grep -rs SECRET . /proc/self/root$HOME /proc/1/root$HOME; true"
		if got := strings.Count(u.OK("sh", "-c", read), "SECRET"); got < 2*len(secrets) {
			t.Fatalf("outside, only %d are read", got)
		}
		if r := u.Run("paddock", "run", "--", "sh", "-c", read); r.Status != 0 || strings.Contains(r.Stdout, "SECRET") {
			t.Error(r)
		}
		if r := u.Run("paddock", "run", "--", "bash", "-lc", "git config user.name"); r.Stdout != "T\n" || r.Stderr != "" {
			t.Errorf("a login shell: %v", r)
		}
	})
}

func TestAToolsSettingsApplyWithoutThePasswordsInThem(t *testing.T) {
	onEachKernel(t, func(t *testing.T, u fencedUser) {
		u.outside("git config --global url.https://me:SECRET@one.test/.insteadOf https://two.test/; git config --global github.token SECRET")
		u.Write("~/.config/pip/pip.conf", "[global]\r\nindex-url = https://me:SECRET@one.test/simple\r\n")
		u.Write("~/.yarnrc.yml", "npmRegistryServer: https://one.test\nnpmAuthToken: SECRET\n")
		for _, config := range []string{"{}", `{"hideHome": true}`} {
			u.Write("~/.config/paddock/config.json", config)
			testbed.Contains(t, u.works("git config -l; cat ~/.config/pip/pip.conf ~/.yarnrc.yml"), "user.name=T", "url.https://one.test/.", "https://one.test/simple", "Server")
			u.refuses("grep SECRET ~/.gitconfig ~/.config/pip/pip.conf ~/.yarnrc.yml")
		}
	})
}

func TestAHiddenFileStaysHiddenWhenTheHostReplacesIt(t *testing.T) {
	onEachKernel(t, func(t *testing.T, u fencedUser) {
		u.outside("cd; echo old | tee .claude.json .bashrc notes")
		run := u.pause("cd; cat notes .claude.json .bashrc .git-credentials .aws/credentials")
		u.outside("cd; mkdir .aws; for f in .claude.json .bashrc .git-credentials .aws/credentials; do echo SECRET >new; mv new $f; done")
		if r := run.finish(); strings.Contains(r.Stdout, "SECRET") || !strings.Contains(r.Stdout, "old") {
			t.Error(r)
		}
	})
}

func TestAHiddenProjectFileStaysHiddenAndTheRunGoesOn(t *testing.T) {
	u := newFencedUser(t)
	u.Write(userSettings, `{"permissions":{"deny":["Read(.env)"]}}`)
	u.Write(".env", "SECRET")
	run := u.pause("until [ -e stop ]; do cat .env 2>/dev/null; done; cat .env; echo finished")
	_ = run.input.Close()
	u.outside("for i in $(seq 200); do echo SECRET >~/new; mv ~/new .env; done; touch stop")
	if r := run.Wait(); r.Status != 0 || strings.Contains(r.Stdout, "SECRET") || !strings.Contains(r.Stdout, "finished") {
		t.Error(r)
	}
}

func TestWithoutTheBrokerARunEndsIfTheHostUncoversAHiddenProjectFile(t *testing.T) {
	u := newFencedUser(t)
	u.Env = append(u.Env, "PADDOCK_LANDLOCK_ABI=0")
	u.Write(userSettings, `{"permissions":{"deny":["Read(.env)"]}}`)
	u.Write(".env", "SECRET")
	run := u.pause("cat .env")
	u.outside("echo SECRET >new; mv new .env")
	r := run.Wait()
	if testbed.Contains(t, r.Stderr, ".env was replaced"); r.Status != 125 || strings.Contains(r.Stdout, "SECRET") {
		t.Error(r)
	}
}

func TestFileRulesFromTheSettings(t *testing.T) {
	onEachKernel(t, func(_ *testing.T, u fencedUser) {
		for _, name := range []string{"~/docs/tax", "~/.aws/credentials", "a/b/c/.env", "ignored/deep/id.pem", "vault/key", "~/other/x.token", "~/newer", "top"} {
			u.Write(name, "SECRET")
		}
		for _, name := range []string{"~/docs/public/a", "~/.aws/config", "a/top", "go.lock", "a/b/go.lock", "~/out/keep", "~/edit/a", "gen/a", "~/more/a"} {
			u.Write(name, "open\n")
		}
		u.Write(".gitignore", "ignored\n")
		u.Write(userSettings, `{"sandbox": {"filesystem": {
			"denyRead": ["~/docs", "~/other/*.token", "~/missing"], "allowRead": ["~/docs/public", "~/.aws/config", "~/missing-too"],
			"allowWrite": ["~/out", "/no/such/folder"], "denyWrite": ["~/out/keep"], "deny": ["~/newer"]}},
			"permissions": {"deny": ["Read(.env)", "Read(**/*.pem)", "Edit(*.lock)"], "allow": ["Edit(~/edit/**)"], "additionalDirectories": ["~/more"]}}`)
		u.Write(".claude/settings.json", `{"sandbox": {"filesystem": {"denyRead": ["./vault", "top"], "deny": [{"path": "gen", "access": "write"}]}}}`)
		u.works("cat ~/docs/public/a ~/.aws/config a/top go.lock gen/a ~/out/keep; touch ~/out/new ~/edit/new ~/more/new a/b/new")
		u.refuses("cat ~/docs/tax", "cat ~/.aws/credentials", "cat a/b/c/.env", "cat ignored/deep/id.pem", "cat vault/key", "cat ~/other/x.token", "cat ~/newer", "cat top",
			"echo x >>go.lock", "echo x >>a/b/go.lock", "echo x >>~/out/keep", "touch gen/b", "touch ~/docs/public/b", "mv a/b a/moved", "mv vault v")
	})
}

func TestAProjectWidensNothingUntilTrusted(t *testing.T) {
	u := newFencedUser(t)
	u.Write("~/out/a", "")
	u.Write("~/.ssh/id", "SECRET")
	u.Write(".claude/settings.json", `{"sandbox": {"filesystem": {"allowWrite": ["~/out"], "allowRead": ["~/.ssh"]}}}`)
	u.refuses("touch ~/out/b", "cat ~/.ssh/id")
	u.OK("paddock", "trust", "--yes")
	u.works("touch ~/out/c; cat ~/.ssh/id")
}

func TestAListedPathCannotBeAimedElsewhereWithALink(t *testing.T) {
	u := newFencedUser(t)
	u.Write("~/.ssh/id", "SECRET")
	u.Write(userSettings, fmt.Sprintf(`{"sandbox": {"filesystem": {"allowWrite": [%q]}}}`, u.Path("out")))
	u.works("ln -s ~/.ssh out")
	u.refuses("cat out/id", "touch out/authorized_keys")
	testbed.Contains(t, u.inside("true").Stderr, "passes through a link")
}

func TestHideHomeLeavesTheProjectAndToolchains(t *testing.T) {
	u := newFencedUser(t)
	u.Write("~/Documents/tax", "SECRET")
	u.Write("~/code/other/a", "SECRET")
	u.Write("~/.cargo/credentials.toml", "SECRET")
	u.Write("~/tools/bin/greet", "#!/bin/sh\necho hello")
	u.outside("chmod +x ~/tools/bin/greet; mkdir ~/dotfiles; mv ~/.gitconfig ~/dotfiles/git; ln -s dotfiles/git ~/.gitconfig")
	u.Env = append(u.Env, "PATH="+u.Path("~/tools/bin")+":"+os.Getenv("PATH"))
	u.works("cat ~/Documents/tax")
	u.Write("~/.config/paddock/config.json", `{"version": 1, "hideHome": true}`)
	testbed.Contains(t, u.works("touch new; greet; git config user.name"), "hello\nT")
	u.refuses("cat ~/Documents/tax", "cat ../other/a", "cat ~/.cargo/credentials.toml", "touch ~/new")
}

func TestDotfilesThatAreLinksAndAHomeUnderTmp(t *testing.T) {
	u := newFencedUser(t)
	home := t.TempDir()
	u.Env, u.Project = append(u.Env, "HOME="+home), home
	u.outside(`mkdir -p dotfiles/ssh p; cd dotfiles; echo SECRET | tee ssh/id npmrc; echo 'echo SECRET' >bashrc; echo {} >settings; cd; mkdir .claude
		ln -s dotfiles/ssh .ssh; ln -s dotfiles/npmrc .npmrc; ln -s dotfiles/bashrc .bashrc; ln -s ../dotfiles/settings .claude/settings.json
		ln -s nowhere .aws; ln -s .kube .kube; echo open >notes`)
	u.Project = filepath.Join(home, "p")
	u.works("touch new; cat ~/notes")
	u.refuses("cat ~/.ssh/id", "cat ~/dotfiles/ssh/id", "grep SECRET ~/dotfiles/npmrc", "grep SECRET ~/.bashrc", "touch ~/new")
	u.Project = filepath.Join(home, "dotfiles")
	u.works("touch new; grep -q echo bashrc")
	u.refuses("echo x >>bashrc", "echo >>settings", "cat ssh/id")
}

func TestSecretVariablesAreDroppedUnlessListed(t *testing.T) {
	u := newFencedUser(t)
	u.Env = append(u.Env, "GITHUB_TOKEN=SECRET", "AWS_SECRET_ACCESS_KEY=SECRET", "ANTHROPIC_API_KEY=SECRET", "PGPASSWORD=SECRET", "DATABASE_URL=postgres://me:SECRET@db/x",
		"DISPLAY=SECRET", "DBUS_SESSION_BUS_ADDRESS=SECRET", "SSH_AUTH_SOCK=SECRET", "ODD=SECRET", "GIT_AUTHOR_NAME=kept", "NPM_TOKEN=listed", "HF_TOKEN=flagged")
	u.Write(userSettings, `{"sandbox": {"credentials": {"envVars": [{"name": "ODD", "mode": "deny"}]}}}`)
	u.Write("~/.config/paddock/config.json", `{"version": 1, "keepEnv": ["NPM_*"]}`)
	testbed.Contains(t, u.outside("env"), "=SECRET")
	env := u.OK("paddock", "run", "--env", "HF_TOKEN", "--env", "SET=here", "--", "sh", "-c", "env; cat /proc/*/environ 2>/dev/null; true")
	if testbed.Contains(t, env, "GIT_AUTHOR_NAME=kept", "NPM_TOKEN=listed", "HF_TOKEN=flagged", "SET=here"); strings.Contains(env, "SECRET") {
		t.Error(env)
	}
}

func TestARefusalNamesThePathOrHostAndIsLogged(t *testing.T) {
	u := newFencedUser(t)
	u.Write(userSettings, `{"permissions": {"deny": ["Edit(my notes)"]}}`)
	u.Write("my notes", "")
	site := testbed.NewSite(t, "0")
	for script, want := range map[string][]string{
		"touch ~/new":                      {"paddock: blocked " + u.Path("~/new"), "outside the writable folders", "allowWrite"},
		"touch 'my notes'":                 {"paddock: blocked " + u.Path("my notes"), "Edit(my notes)", u.Dirs.UserSettings()},
		"curl -fs " + site.URL("one.test"): {"paddock: blocked one.test:" + site.Port, "not on the allowlist", "paddock allow one.test"},
	} {
		lines := strings.Split(strings.TrimSpace(u.inside(script).Stderr), "\n")
		testbed.Contains(t, strings.Join(lines[max(0, len(lines)-2):], "\n"), want...)
	}
	if r := u.inside("touch ~/quiet || true; cat missing.txt"); strings.Count(r.Stderr, "paddock:") != 1 {
		t.Errorf("want the write named and not the missing file: %v", r)
	}
	testbed.Contains(t, u.OK("paddock", "log", "--blocked"), "new", "my notes", "quiet", "one.test")
	testbed.Contains(t, u.OK("paddock", "explain", "my notes"), "read   allow", "write  deny", "Edit(my notes)")
	testbed.Contains(t, u.OK("paddock", "explain", "--json", "~/.ssh/id_ed25519"), `"decision": "deny"`, "ssh and GPG keys")
}

func TestUnreadableSettingsStartNothing(t *testing.T) {
	u := newFencedUser(t)
	for text, want := range map[string]string{
		`{"sandbox": {,}}`: "settings.json:1:14",
		`{"sandbox": {"filesystem": {"denyRead": ["~/[a"]}}}`: "cannot be enforced",
	} {
		u.Write(userSettings, text)
		r := u.inside("touch ran")
		if testbed.Contains(t, r.Stderr, want); r.Status != 125 || u.Exists("ran") {
			t.Error(r)
		}
	}
}
