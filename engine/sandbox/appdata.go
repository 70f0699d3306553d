package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
)

// The readable entries of home, $XDG_CONFIG_HOME, $XDG_DATA_HOME and $XDG_STATE_HOME.
// hiddenInHome still hides the credential files inside them.
const (
	readableInHome = " .cache .local .config .nvm .fnm .volta .n .nodenv .nodebrew .npm .npm-global .npm-packages .node-gyp .node_modules .yarn .pnpm-store .bun .deno .corepack" +
		" .pyenv .rye .pip .pipx .venv .venvs .virtualenvs .conda .mamba .micromamba .miniconda .miniconda3 .miniforge3 .anaconda3 .pixi .poetry" +
		" .rustup .cargo .go .goenv .gvm .sdkman .jenv .jabba .jdks .jbang .m2 .gradle .ivy2 .sbt .coursier .konan .lein .clojure .gitlibs" +
		" .asdf .mise .proto .pkgx .linuxbrew .nix-profile .nix-defexpr .guix-profile .ghcup .cabal .stack .opam .dotnet .nuget .android .pub-cache .flutter .fvm .dart .dart-tool" +
		" .gem .rbenv .rvm .rubies .bundle .composer .phpenv .mix .hex .kerl .julia .juliaup .elan .nimble .choosenim .zvm .swiftly .swiftpm .cocoapods .luarocks .plenv .cpan .R" +
		" .conan .conan2 .vcpkg .ccache .cmake .emsdk .platformio .espressif .tfenv .terraform.d .foundry .TinyTeX .fonts .icons .themes .terminfo .vim .git .git-templates .githooks "
	readableInConfig = " git go pip uv pypoetry pdm ruff black flake8 pnpm yarn nvm mise asdf composer cabal nix fontconfig matplotlib nvim vim bat ripgrep fd husky containers rustfmt clangd "
	readableInData   = " claude fnm mise asdf aqua pipx pnpm uv pypoetry pdm hatch virtualenv virtualenvs mamba gem rbenv coursier JetBrains swiftly NuGet nvim fonts icons mime man terminfo pkgconfig "
	readableInState  = " nix mise fnm_multishells "
)

// toolchainVariables name a toolchain's directory, or a file that tools must read.
var toolchainVariables = strings.Fields(`JAVA_HOME GOROOT GOPATH GOMODCACHE GOCACHE CARGO_HOME RUSTUP_HOME PYENV_ROOT NVM_DIR PNPM_HOME CONDA_PREFIX VIRTUAL_ENV
	ANDROID_HOME ANDROID_SDK_ROOT DOTNET_ROOT GRADLE_USER_HOME GEM_HOME PUB_CACHE PLAYWRIGHT_BROWSERS_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH PYTHONPATH NODE_PATH
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_CONFIG_GLOBAL PIP_CONFIG_FILE RIPGREP_CONFIG_PATH`)

const applicationData = "other applications' data"

// appDataRules collects Fallback rules that hide the directories in which applications keep their logins.
type appDataRules struct {
	home string
	// xdgDirs are hidden whole, with readable entries.
	xdgDirs []string
	// opened contains the paths that have a Readable rule.
	opened map[string]bool
	rules  []policy.PathRule
}

func newFallbackRule(effect policy.Effect, description, path string) policy.PathRule {
	rule := policy.BuiltIn(effect, description, path)
	rule.Strength = policy.Fallback
	return rule
}

// listApplicationDataRules hides the XDG directories and home's dot-directories, except toolchains and the project in dir.
func listApplicationDataRules(dirs paths.Dirs, dir string) []policy.PathRule {
	a := &appDataRules{home: dirs.Home, opened: map[string]bool{}}
	for _, xdg := range []struct{ standard, variable, readable string }{
		{".config", "XDG_CONFIG_HOME", readableInConfig},
		{".local/share", "XDG_DATA_HOME", readableInData},
		{".local/state", "XDG_STATE_HOME", readableInState},
	} {
		for _, path := range slices.Compact([]string{filepath.Join(a.home, xdg.standard), filepath.Clean(os.Getenv(xdg.variable))}) {
			if filepath.IsAbs(path) && !paths.Within(a.home, path) {
				a.hideXDGDir(path, xdg.readable)
			}
		}
	}
	project := dirs.Project(dir)
	a.openToolchains(project)
	a.openGitReferences(filepath.Join(a.home, ".gitconfig"))
	a.openGitReferences(filepath.Join(filepath.Dir(dirs.Config), "git", "config"))
	a.hideDotDirs()
	return a.rules
}

func (a *appDataRules) open(path string) {
	if !a.opened[path] {
		a.opened[path] = true
		a.rules = append(a.rules, newFallbackRule(policy.Readable, "toolchains", path))
	}
}

func (a *appDataRules) hide(description, path string) {
	a.rules = append(a.rules, newFallbackRule(policy.Hidden, description, path))
}

func containsName(list, name string) bool { return strings.Contains(list, " "+name+" ") }

func (a *appDataRules) hideXDGDir(dir, readable string) {
	a.xdgDirs = append(a.xdgDirs, dir)
	a.hide(applicationData, dir)
	for _, entry := range readEntries(dir) {
		if containsName(readable, entry.Name()) {
			a.open(filepath.Join(dir, entry.Name()))
		}
	}
}

func (a *appDataRules) hideDotDirs() {
	for _, entry := range readEntries(a.home) {
		path := filepath.Join(a.home, entry.Name())
		if entry.Name()[0] != '.' || a.opened[path] || slices.Contains(a.xdgDirs, path) {
			continue
		}
		isReadable := containsName(readableInHome, entry.Name())
		if entry.Type()&os.ModeSymlink == 0 {
			if entry.IsDir() && !isReadable {
				a.hide(applicationData, path)
			}
			continue
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case isReadable || !info.IsDir():
			a.open(path) // its target may be in a hidden dotfiles directory
		case paths.Within(filepath.Dir(paths.Real(path)), paths.Real(a.home)):
			a.hide(applicationData, path)
		}
	}
}

// openToolchains opens the installations that PATH and toolchainVariables name, and those that the user's bin directories link into.
func (a *appDataRules) openToolchains(project string) {
	for _, variable := range append([]string{"PATH"}, toolchainVariables...) {
		for _, path := range filepath.SplitList(os.Getenv(variable)) {
			a.openInstallation(filepath.Clean(path))
		}
	}
	for _, name := range []string{"bin", ".local/bin"} {
		dir := filepath.Join(a.home, name)
		if paths.Within(paths.Real(dir), project) && project != a.home {
			continue // a command could add a link to any directory
		}
		a.open(dir)
		for _, entry := range readEntries(dir) {
			if entry.Type()&os.ModeSymlink == 0 {
				continue
			}
			if target, err := os.Readlink(filepath.Join(dir, entry.Name())); err == nil {
				a.openInstallation(paths.AbsFrom(dir, target))
			}
		}
	}
}

// openInstallation opens the application directory that contains path, except its entries that are named like credentials.
func (a *appDataRules) openInstallation(path string) {
	parent := a.home
	if index := slices.IndexFunc(a.xdgDirs, func(dir string) bool { return paths.Within(path, dir) }); index >= 0 {
		parent = a.xdgDirs[index]
	}
	relative, isBelow := strings.CutPrefix(path, parent+"/")
	name, _, _ := strings.Cut(relative, "/")
	root := filepath.Join(parent, name)
	if !isBelow || a.opened[root] || parent == a.home && (name[0] != '.' || containsName(readableInHome, name)) {
		return
	}
	a.open(root)
	for _, entry := range readEntries(root) {
		lowerName := strings.ToLower(entry.Name())
		for _, part := range []string{"credential", "auth.", "token", "secret", "login", "session", ".env"} {
			if strings.Contains(lowerName, part) {
				a.hide("a toolchain's credentials", filepath.Join(root, entry.Name()))
				break
			}
		}
	}
}

// openGitReferences opens the files that the git config at path includes or refers to.
func (a *appDataRules) openGitReferences(path string) {
	text, _ := safefile.ReadSmall(path)
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		key = strings.ToLower(strings.TrimSpace(key[strings.LastIndexByte(key, ']')+1:]))
		if !containsName(" path excludesfile attributesfile hookspath template templatedir allowedsignersfile sslcainfo ", key) {
			continue
		}
		value, _, _ = strings.Cut(value, " #")
		target := paths.Dirs{Home: a.home}.Expand(filepath.Dir(path), strings.Trim(value, " \t\r\n\""))
		if a.opened[target] || slices.Contains(a.xdgDirs, target) {
			continue
		}
		a.open(target)
		if key == "path" {
			a.openGitReferences(target)
		}
	}
}

// readEntries returns the entries of dir, or none if it cannot be listed.
func readEntries(dir string) []os.DirEntry {
	entries, _ := os.ReadDir(dir)
	return entries
}
