package e2e

import (
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

// confinedShell runs a shell script in a sandbox, fails the test unless the script succeeds, and returns its output.
type confinedShell func(script string) string

// confinementModes are the ways to confine a command. start is called once the user's files and variables are set.
var confinementModes = []struct {
	name  string
	start func(u fencedUser) confinedShell
}{
	{"run", func(u fencedUser) confinedShell { return u.works }},
	{"toggle", startSessionShell},
}

// startSessionShell turns the toggle on, and runs each script as a Bash call of one real Claude Code session.
func startSessionShell(u fencedUser) confinedShell {
	u.OK("paddock", "on", "--auto-allow")
	claude := u.StartConversation("claude", "-p", "go", "--permission-mode", "default")
	u.T.Cleanup(claude.Finish)
	shell := func(script string) string {
		u.T.Helper()
		quoted := "'" + strings.ReplaceAll(script, "'", `'\''`) + "'"
		output, _, succeeded := strings.Cut(claude.Bash("sh -ec "+quoted+" && echo SUCCEEDED"), "SUCCEEDED")
		if !succeeded {
			u.T.Errorf("%s: %s", script, output)
		}
		return output
	}
	testbed.Contains(u.T, shell("echo $PADDOCK_SANDBOX"), "1")
	return shell
}

// runInEachMode runs test with a new user and registry for each of confinementModes.
func runInEachMode(t *testing.T, test func(t *testing.T, r *registry, start func() confinedShell)) {
	t.Parallel()
	for _, mode := range confinementModes {
		t.Run(mode.name, func(t *testing.T) {
			r := newFencedUser(t).newRegistry()
			r.Write("README", "")
			test(t, r, func() confinedShell { return mode.start(r.fencedUser) })
		})
	}
}

// runForEachToolchain configures each tool, and publishes the packages old and new.
func runForEachToolchain(t *testing.T, test func(t *testing.T, tool toolchain, r *registry, start func() confinedShell)) {
	t.Parallel()
	for _, tool := range toolchains {
		t.Run(tool.name, func(t *testing.T) {
			runInEachMode(t, func(t *testing.T, r *registry, start func() confinedShell) {
				tool.configure(r)
				tool.publish(r, "old")
				tool.publish(r, "new")
				test(t, tool, r, start)
			})
		})
	}
}

// install runs the tool in a new subdirectory of the project, and reports whether it downloaded the package.
func (tool toolchain) install(r *registry, shell confinedShell, name string) (downloaded bool) {
	r.T.Helper()
	r.clearRequests()
	testbed.Contains(r.T, shell("cd $(mktemp -d projectXXXXXX); name="+name+"; "+tool.script), name+" from the registry")
	return r.saw(strings.ReplaceAll(tool.artifactPath, "NAME", name))
}

// checksumHome lists the files in the home directory with their checksums, except Paddock's, Claude Code's and the project's.
func (r *registry) checksumHome() string {
	return r.outside(`cd; find . \( -name paddock -o -name code -o -name '*claude*' \) -prune -o -type f -exec cksum {} + | sort`)
}

func (r *registry) assertHomeUnchanged(expected string) {
	r.T.Helper()
	if actual := r.checksumHome(); actual != expected {
		r.T.Errorf("the home directory changed from\n%sto\n%s", expected, actual)
	}
}

// Preludes for wrapBubblewrap.
const (
	failOverlays     = `case $* in *--overlay*) echo "bwrap: Can't make overlay mount" >&2; exit 1; esac`
	reportOldVersion = `[ "$1" != --version ] || exec echo bubblewrap 0.9.0; ` + failOverlays
)

func TestToolchainUsesTheUsersRegistryWithNoHostCache(t *testing.T) {
	runForEachToolchain(t, func(t *testing.T, tool toolchain, r *registry, start func() confinedShell) {
		shell := start()
		checksums := r.checksumHome()
		if !tool.install(r, shell, "new") || r.saw("SECRET") {
			t.Errorf("expected a download without the token, got %q", r.requests)
		}
		r.assertHomeUnchanged(checksums)
	})
}

func TestToolchainUsesTheUsersRegistryWithAHiddenHome(t *testing.T) {
	runForEachToolchain(t, func(t *testing.T, tool toolchain, r *registry, start func() confinedShell) {
		r.Project = r.Path("~/../elsewhere")
		r.Write("README", "")
		r.Write(r.Dirs.Config+"/config.json", `{"version":1,"hideHome":true}`)
		if !tool.install(r, start(), "new") {
			t.Errorf("expected a download, got %q", r.requests)
		}
	})
}

func TestToolchainReusesTheHostCacheAndNeverChangesIt(t *testing.T) {
	runForEachToolchain(t, func(t *testing.T, tool toolchain, r *registry, start func() confinedShell) {
		if !tool.install(r, r.outside, "old") {
			t.Fatalf("expected a download on the host, got %q", r.requests)
		}
		r.Write(tool.cacheDir+"/entry", "original")
		shell := start()
		checksums := r.checksumHome()
		if tool.install(r, shell, "old") {
			t.Errorf("a package in the host's cache was downloaded again: %q", r.requests)
		}
		if !tool.install(r, shell, "new") {
			t.Errorf("expected a download of the new package, got %q", r.requests)
		}
		if tool.install(r, shell, "new") {
			t.Errorf("the next command downloaded the new package again: %q", r.requests)
		}
		shell("cd " + tool.cacheDir + "; echo changed >entry; touch added")
		r.assertHomeUnchanged(checksums)
	})
}

func TestPnpmAlternatesBetweenHostAndSandbox(t *testing.T) {
	t.Parallel()
	for _, scenario := range []struct {
		name, bwrapPrelude string
		startsInside       bool
	}{
		{name: "host first"},
		{name: "sandbox first", startsInside: true},
		{name: "overlays fail", bwrapPrelude: failOverlays},
		{name: "old bubblewrap", bwrapPrelude: reportOldVersion},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			runInEachMode(t, func(t *testing.T, r *registry, start func() confinedShell) {
				configureNpm(r)
				r.wrapBubblewrap(scenario.bwrapPrelude)
				r.Write("package.json", "{}")
				shells := []confinedShell{r.outside, start()}
				if scenario.startsInside {
					shells = []confinedShell{shells[1], r.outside}
				}
				for index, name := range []string{"first", "second", "third"} {
					publishNpmPackage(r, name)
					output := shells[index%2]("name=" + name + "; pnpm add $name; node -e 'require(\"first\")'; " + requirePackage)
					testbed.Contains(t, output, "first from the registry", name+" from the registry")
				}
			})
		})
	}
}

// writeToNpmCache prints the content of the cache's entry, and replaces it.
const writeToNpmCache = `cache=$(npm config get cache); mkdir -p $cache; cat $cache/entry || echo empty; echo changed >$cache/entry`

func TestHostCacheMountsOnEachSystem(t *testing.T) {
	t.Parallel()
	for _, system := range []struct{ name, bwrapPrelude, landlockABI, expected string }{
		{name: "no Landlock", landlockABI: "0", expected: "original"},
		{name: "old bubblewrap", bwrapPrelude: reportOldVersion, expected: "original"},
		{name: "overlays fail", bwrapPrelude: failOverlays, expected: "empty"},
		{name: "every cache mount fails", bwrapPrelude: `case $* in *-layers/*) exit 1; esac`, expected: "empty"},
	} {
		t.Run(system.name, func(t *testing.T) {
			runInEachMode(t, func(t *testing.T, r *registry, start func() confinedShell) {
				r.wrapBubblewrap(system.bwrapPrelude)
				r.Env = append(r.Env, "PADDOCK_LANDLOCK_ABI="+system.landlockABI)
				r.Write("~/.npm/entry", "original")
				shell := start()
				checksums := r.checksumHome()
				testbed.Contains(t, shell(writeToNpmCache), system.expected)
				testbed.Contains(t, shell(writeToNpmCache), "changed")
				r.assertHomeUnchanged(checksums)
			})
		})
	}
}

func TestConcurrentSandboxesHaveSeparateCacheLayers(t *testing.T) {
	u := newFencedUser(t)
	u.Write("~/.npm/entry", "original")
	u.works("echo first >~/.npm/entry")
	first := u.pause("cat ~/.npm/entry ~/.npm/later")
	testbed.Contains(t, u.works(writeToNpmCache), "original")
	u.Write("~/.npm/later", "added by the host")
	testbed.Contains(t, first.finish().Stdout, "first", "added by the host")
}

func TestHiddenRulesWinOverCacheMounts(t *testing.T) {
	runInEachMode(t, func(t *testing.T, r *registry, start func() confinedShell) {
		const secrets = "~/.npm/token ~/.cache/uv/token ~/.cache/pip/private/token ~/.cargo/credentials.toml ~/.cache/huggingface/token"
		for path := range strings.FieldsSeq(secrets) {
			r.Write(path, "SECRET")
		}
		r.Write("~/.cargo/registry/entry", "")
		r.Write(userSettings, `{"sandbox":{"filesystem":{"denyRead":["~/.npm/token","~/.cache/uv","~/.cache/pip/**/token"]}}}`)
		const script = "cat " + secrets + " $npm_config_cache/token $UV_CACHE_DIR/token $CARGO_HOME/credentials.toml 2>/dev/null || true"
		if count := strings.Count(r.outside(script), "SECRET"); count != 5 {
			t.Errorf("expected 5 readable secrets outside, got %d", count)
		}
		shell := start()
		testbed.Lacks(t, shell(script), "SECRET")
		testbed.Contains(t, shell(writeToNpmCache), "empty")
	})
}

func TestJavaSettingsLoseOnlyTheirPasswords(t *testing.T) {
	runInEachMode(t, func(t *testing.T, r *registry, start func() confinedShell) {
		configureMaven(r)
		r.Write("~/.gradle/gradle.properties", "org.gradle.jvmargs=-Xmx2g\r\nrepoUser=me\r\nrepoPassword=SECRET\r\n")
		const script = "cat ~/.m2/settings.xml ${GRADLE_USER_HOME:-~/.gradle}/gradle.properties"
		testbed.Contains(t, r.outside(script), "<password>SECRET", "repoPassword=SECRET")
		output := start()(script + " ~/.gradle/gradle.properties")
		testbed.Contains(t, output, "<username>me</username>", r.url, "org.gradle.jvmargs=-Xmx2g", "repoUser=me")
		testbed.Lacks(t, output, "SECRET")
	})
}

func TestPlaywrightRunsTheBrowserInTheHostCache(t *testing.T) {
	runInEachMode(t, func(t *testing.T, r *registry, start func() confinedShell) {
		site := testbed.NewSite(t, "0")
		r.Write("browse.cjs", `
const { chromium } = require(require('node:path').dirname(require('node:fs').realpathSync(process.argv[2])));
(async () => {
  if (!process.argv[3]) return console.log(chromium.executablePath());
  const browser = await chromium.launch({ channel: 'chromium' });
  const page = await browser.newPage();
  await page.goto(process.argv[3]);
  console.log(await page.textContent('body'));
  await browser.close();
})();`)
		const browse = `node browse.cjs "$(command -v playwright-core)" `
		// Debian's build stands in for the one that Playwright downloads.
		r.outside(`path=$(` + browse + `); mkdir -p "${path%/*}"; printf '#!/bin/sh\nexec chromium "$@"\n' >"$path"; chmod +x "$path"`)
		shell := start()
		checksums := r.checksumHome()
		testbed.Contains(t, shell(browse+site.URL("allowed.test")), "hello from allowed.test")
		r.assertHomeUnchanged(checksums)
	})
}
