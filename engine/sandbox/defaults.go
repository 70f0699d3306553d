package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox/internal/plan"
)

// hiddenInHome lists, by kind, what no command needs and an attacker wants.
var hiddenInHome = [...]struct{ what, names string }{
	{"ssh and GPG keys", ".ssh|.gnupg"},
	{"cloud credentials", ".aws|.azure|.config/gcloud|.gsutil|.boto|.s3cfg|.oci|.config/doctl|.config/rclone|.fly|.terraform.d/credentials.tfrc.json|.terraformrc|.vault-token"},
	{"cluster and container credentials", ".kube|.docker|.config/containers/auth.json|.config/helm"},
	{"git credentials", ".git-credentials|.config/git/credentials|.config/gh|.config/hub|.config/glab-cli"},
	{"registry credentials", ".npmrc|.pypirc|.cargo/credentials|.cargo/credentials.toml|.gem/credentials|.m2/settings-security.xml|" +
		".config/composer/auth.json|.config/pypoetry/auth.toml|.cache/huggingface/token|.cache/huggingface/stored_tokens|.composer/auth.json|.local/share/gem/credentials|.local/share/uv/credentials|.config/pnpm/auth.ini|.nuget/NuGet"},
	{"deployment credentials", ".pulumi/credentials.json|.wrangler/config|.config/.wrangler|.config/stripe|.config/configstore|.local/share/com.vercel.cli"},
	{"database passwords", ".pgpass|.my.cnf"},
	{"keyrings and password stores", ".local/share/keyrings|.local/share/kwalletd|.password-store|.pki|.config/op|.config/1Password|.config/Bitwarden|.config/sops|.Xauthority"},
	{"browser, mail and chat profiles", ".mozilla|.config/mozilla|.thunderbird|.config/google-chrome|.config/chromium|.config/BraveSoftware|.config/microsoft-edge|.config/vivaldi|.config/opera|" +
		".config/Slack|.config/discord|.config/Signal|.var/app|snap"},
	{"shell history", ".bash_history|.zsh_history|.zhistory|.histfile|.sh_history|.zsh_sessions|.bash_sessions|.local/share/fish|.local/share/atuin|" +
		".python_history|.node_repl_history|.psql_history|.mysql_history|.viminfo|.lesshst"},
	{"shell start-up files", ".config/fish|.config/zsh|.bashrc.d|.env|.envrc"},
	{"agents' transcripts and logins", ".claude|.claude.json|.claude.json.backup|.cache/claude-cli-nodejs|.config/Claude|.codex|.gemini|.cursor|.aider.chat.history.md|" +
		".copilot|.config/cursor|.config/opencode|.config/github-copilot|.local/share/opencode|.config/Code|.config/Cursor"},
}

const hiddenOnMac = "Library/Keychains|Library/Cookies|Library/Safari|Library/Mail|Library/Messages|Library/Containers|Library/Group Containers|Library/Application Support"

// blankInHome read as empty, since programs complain of these when they cannot be opened.
const blankInHome = ".bashrc|.bash_profile|.bash_login|.bash_logout|.bash_aliases|.profile|.zshrc|.zshenv|.zprofile|.zlogin|.zlogout"

// startedAtLogin matters only where the settings make them writable.
const startedAtLogin = ".config/autostart|.config/systemd|.config/environment.d|.config/git|Library/LaunchAgents"

const toolchains = "bin|.local/bin|.local/lib|.gitconfig|.gitignore|.config/git|.config/go|.config/pip|.pip|.config/uv|go/bin|sdk|.nvm|.volta|.fnm|.bun|.deno|.npm-global|" +
	".asdf|.pyenv|.rbenv|.rustup|.cargo|.sdkman|.nix-profile|miniconda3|miniforge3|" +
	".local/share/claude|.local/share/fnm|.local/share/mise|.config/mise|.local/share/pipx|.local/share/pnpm|.local/share/uv"

// DefaultFiles is the policy with no settings: dir is writable unless it holds
// the home folder, credentials are hidden, and the rest is read-only. hideHome
// hides all of home but dir and the toolchains.
func DefaultFiles(dirs paths.Dirs, dir string, hideHome bool) *policy.Files {
	rules := make([]policy.PathRule, 0, 160)
	add := func(effect policy.Effect, what string, all ...string) {
		for _, path := range all {
			if filepath.IsAbs(path) {
				rules = append(rules, policy.BuiltIn(effect, what, filepath.Clean(path)))
			}
		}
	}
	configHome := filepath.Dir(dirs.Config)
	inHome := func(effect policy.Effect, what, names string) {
		for name := range strings.SplitSeq(names, "|") {
			add(effect, what, dirs.Home+"/"+name)
			if rest, isConfig := strings.CutPrefix(name, ".config/"); isConfig && configHome != dirs.Home+"/.config" {
				add(effect, what, configHome+"/"+rest)
			}
		}
	}

	if !paths.Within(paths.Real(dirs.Home), dir) {
		add(policy.Writable, "the project", dir)
		add(policy.Writable, "the project's repository", plan.ListRepositoryDirs(dirs.Project(dir))...)
	}
	if hideHome {
		add(policy.Hidden, "the home folder (hideHome)", dirs.Home)
		inHome(policy.Readable, "toolchains", toolchains)
		for _, entry := range filepath.SplitList(os.Getenv("PATH")) {
			if paths.Within(entry, dirs.Home) {
				add(policy.Readable, "toolchains", entry)
			}
		}
	} else {
		add(policy.Readable, "the home folder", dirs.Home, dirs.Project(dir)) // either may be under /tmp
		rules = append(rules, listApplicationDataRules(dirs, dir)...)
	}
	rules = append(rules, listEnvFileRules(dirs, dir)...)
	for _, kind := range hiddenInHome {
		inHome(policy.Hidden, kind.what, kind.names)
	}
	inHome(policy.Blank, "shell start-up files", blankInHome)
	inHome(policy.Blank, "passwords", ".netrc|.bundle/config")
	rules = append(rules, listToolConfigRules(dirs)...)
	inHome(policy.Protected, "what runs at login", startedAtLogin)
	inHome(policy.Readable, "ssh's known hosts", ".ssh/known_hosts")
	inHome(policy.Readable, "Claude Code itself", ".claude/local")
	add(policy.Hidden, "agents' transcripts and logins", dirs.Claude, dirs.ClaudeJSON, dirs.ClaudeTemp, os.Getenv("CODEX_HOME"))
	for _, variable := range []string{"GNUPGHOME", "KUBECONFIG", "DOCKER_CONFIG", "GH_CONFIG_DIR", "AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "XAUTHORITY", "HISTFILE"} {
		for _, path := range filepath.SplitList(os.Getenv(variable)) {
			if path != os.DevNull {
				add(policy.Hidden, "what $"+variable+" names", path)
			}
		}
	}
	add(policy.Hidden, "registry credentials", filepath.Join(os.Getenv("CARGO_HOME"), "credentials.toml"))

	add(policy.Private, "temporary files", "/tmp", "/var/tmp")
	if runtime.GOOS == "darwin" {
		inHome(policy.Hidden, "keychains and applications' data", hiddenOnMac)
		inHome(policy.Readable, "toolchains", "Library/Application Support/go/env|Library/Application Support/pip")
	} else {
		add(policy.Hidden, "the desktop session", "/run/user", "/tmp/.X11-unix")
		if session := os.Getenv("XDG_RUNTIME_DIR"); session != "/tmp" && !paths.Within(dirs.Home, session) {
			add(policy.Hidden, "the desktop session", session)
		}
	}
	if _, err := os.Lstat("/run/WSL"); err == nil {
		add(policy.Hidden, "the way into Windows", "/run/WSL", "/mnt/wslg", "/mnt/wsl", "/mnt/c/Users")
	}

	own := len(rules)
	add(policy.Hidden, "its own data", dirs.Config, dirs.State, dirs.Cache, dirs.Runtime)
	for i := range rules[own:] {
		rules[own+i].Strength = policy.Firm
	}
	files := &policy.Files{}
	files.Add(rules...)
	return files
}
