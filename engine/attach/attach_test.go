package attach

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paddock/engine/config"
	"paddock/engine/paths"
	"paddock/engine/settings"
)

var options = Options{Port: 20001, Program: "/opt/my apps/paddock", AutoAllow: new(true)}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func saved(dirs paths.Dirs) string {
	data, _ := os.ReadFile(dirs.UserSettings())
	return string(data)
}

var fallbackOptions = Options{Port: options.Port, Program: options.Program, FallbackReason: "a test"}

func resume(t *testing.T, dirs paths.Dirs) {
	t.Helper()
	_, err := Resume(dirs, options)
	must(t, err)
}

func TestOffAndUninstallRestoreEveryByte(t *testing.T) {
	files := []string{
		"", "{}", "\ufeff{ }\r\n", `{"sandbox":{}}`, "{\n\t\"sandbox\": {\n\t},\n\t\"hooks\": {\"PreToolUse\": [ ]}\n}",
		`{"sandbox": {"enabled": false, "network": {"httpProxyPort": 8080}, "filesystem": {"denyRead": ["~/.netrc"]}}, "z": 1}`,
		`{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/logger -q"}, "sandbox": {"enabled": true, "allowUnsandboxedCommands": true}}`,
	}
	samples, _ := filepath.Glob("/mnt/samples/settings/*.json")
	for _, sample := range samples {
		data, _ := os.ReadFile(sample)
		files = append(files, string(data))
	}
	for _, before := range files {
		dirs := paths.ForHome(t.TempDir())
		write(t, dirs.UserSettings(), before)
		write(t, filepath.Join(dirs.Home, ".npmrc"), "fund=false\n")
		must(t, On(dirs, options))
		must(t, Off(dirs))
		if saved(dirs) != before {
			t.Errorf("after Off:\n%s\nexpected:\n%s", saved(dirs), before)
		}
		must(t, On(dirs, fallbackOptions))
		must(t, On(dirs, options))
		must(t, Release(dirs))
		resume(t, dirs)
		if !strings.Contains(saved(dirs), "20001") || !strings.Contains(saved(dirs), GetPrefixPath(dirs)) || !strings.Contains(saved(dirs), getHookPath(dirs)) {
			t.Fatalf("not attached:\n%s", saved(dirs))
		}
		must(t, Uninstall(dirs))
		if saved(dirs) != before {
			t.Errorf("got\n%s\nwant\n%s", saved(dirs), before)
		}
	}
}

func TestOnlyTheProjectsUsedLastKeepTheirMemoryOpen(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	const own = `{"sandbox":{"filesystem":{"allowRead":["~/mine"]}}}`
	write(t, dirs.UserSettings(), own)
	use := func(project int, hour int64) {
		folder := filepath.Join(dirs.Claude, "projects", fmt.Sprint("-p", project))
		write(t, filepath.Join(folder, "memory", "MEMORY.md"), "")
		must(t, os.Chtimes(folder, time.Time{}, time.Unix(hour*3600, 0)))
	}
	expect := func(count int, with, without string) {
		t.Helper()
		if got := saved(dirs); strings.Count(got, "/memory") != count || !strings.Contains(got, with) || strings.Contains(got, without) {
			t.Errorf("want %d folders, with %s and without %s:\n%s", count, with, without, got)
		}
	}
	for n := range maxMemories {
		use(n, int64(n+1))
	}
	must(t, On(dirs, options))
	expect(1, "~/.claude/projects/*/memory", "-p1")
	use(99, 99)
	resume(t, dirs)
	expect(maxMemories, "~/.claude/projects/-p99/memory", "/-p0/")
	use(0, 100)
	resume(t, dirs)
	expect(maxMemories, "/-p0/", "/-p1/")
	if must(t, Uninstall(dirs)); saved(dirs) != own {
		t.Errorf("after uninstall: %s", saved(dirs))
	}
}

func TestUninstallRemovesAFileThatItMade(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	must(t, On(dirs, options))
	must(t, Uninstall(dirs))
	if _, err := os.Stat(dirs.UserSettings()); err == nil {
		t.Errorf("left behind: %q", saved(dirs))
	}
}

func TestUninstallKeepsWhatTheUserChangedSince(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	write(t, dirs.UserSettings(), `{"a":1}`)
	must(t, On(dirs, options))
	must(t, settings.Edit(dirs, func(d *settings.Document) error {
		_ = d.Set(settings.KeyAutoAllow, false)
		return d.Append(settings.KeyDenyRead, "~/diary")
	}))
	must(t, Uninstall(dirs))
	if want := `{"a":1,"sandbox":{"autoAllowBashIfSandboxed":false,"filesystem":{"denyRead":["~/diary"]}}}`; saved(dirs) != want {
		t.Errorf("got %s", saved(dirs))
	}
}

func TestResumeRespectsASandboxTurnedOffByHand(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	must(t, On(dirs, fallbackOptions))
	must(t, Release(dirs))
	must(t, settings.Edit(dirs, func(d *settings.Document) error { return d.Set(settings.KeyEnabled, false) }))
	resume(t, dirs)
	if strings.Contains(saved(dirs), "ProxyPort") {
		t.Errorf("attached again:\n%s", saved(dirs))
	}
}

func TestTheOrganisationsLocksAreShownAndKept(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	must(t, SetMode(dirs, settings.KeyAllowUnsandboxed, false))
	write(t, filepath.Join(dirs.Managed, "managed-settings.json"),
		`{"sandbox":{"enabled":true,"allowUnsandboxedCommands":false,"network":{"allowManagedDomainsOnly":true}}}`)
	if err := SetMode(dirs, settings.KeyAllowUnsandboxed, true); err == nil || !strings.Contains(err.Error(), "your organisation") {
		t.Errorf("got %v", err)
	}
	if s := Inspect(settings.NewStore(dirs), Service{}); !s.AllowUnsandboxed.Locked || s.AutoAllow.Locked || !strings.Contains(s.Locked, "allowManagedDomainsOnly") {
		t.Errorf("got %+v", s)
	}
}

func TestTheCopyOfNpmrcHoldsNoCredential(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	write(t, filepath.Join(dirs.Home, ".npmrc"), "\ufeff@acme:registry=https://npm.test/\r\n//npm.test/:_authToken=s\r\n_auth = s\r\n"+
		"; old=s\r\nproxy=http://me:s@proxy.test\r\nsave-exact=true")
	must(t, SyncSupportFiles(dirs))
	if got, _ := os.ReadFile(getNpmrcPath(dirs)); string(got) != "@acme:registry=https://npm.test/\nsave-exact=true\n" {
		t.Errorf("got %q", got)
	}
}

func TestAStartingServiceAddsTheProtectionsThatAreMissing(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	must(t, On(dirs, options))
	must(t, settings.Edit(dirs, func(doc *settings.Document) error {
		return doc.RemoveItem(settings.KeyDenyWrite, "/opt/my apps/paddock")
	}))
	before := saved(dirs)
	resume(t, dirs)
	if want := `"/opt/my apps/paddock"`; strings.Contains(before, want) || !strings.Contains(saved(dirs), want) {
		t.Errorf("before:\n%s\nafter:\n%s", before, saved(dirs))
	}
}

func TestModesReturnAfterOffAndOn(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	must(t, On(dirs, options))
	must(t, SetMode(dirs, settings.KeyAllowUnsandboxed, true))
	must(t, Off(dirs))
	must(t, Off(dirs))
	if status := Inspect(settings.NewStore(dirs), Service{}); saved(dirs) != "" || status.OfferAutoAllow || !status.AutoAllow.On {
		t.Errorf("settings %q, status %+v", saved(dirs), status)
	}
	must(t, On(dirs, Options{Port: options.Port, Program: options.Program}))
	if status := Inspect(settings.NewStore(dirs), Service{}); !status.AutoAllow.On || !status.AllowUnsandboxed.On {
		t.Errorf("status %+v", status)
	}
}

const userSettings = "{\n  \"sandbox\": {\n    \"enabled\": true,\n    \"filesystem\": {\"denyRead\": [\"~/.netrc\", \"~/diary\"]}\n  }\n}\n"

func TestUninstallRecognisesItsEntriesWithoutTheConfig(t *testing.T) {
	for _, attachOptions := range []Options{options, fallbackOptions} {
		dirs := paths.ForHome(t.TempDir())
		write(t, dirs.UserSettings(), userSettings)
		write(t, filepath.Join(dirs.Home, ".netrc"), "")
		write(t, filepath.Join(dirs.Home, ".aws", "config"), "")
		must(t, On(dirs, attachOptions))
		must(t, os.Remove(config.Path(dirs)))
		must(t, Uninstall(dirs))
		if saved(dirs) != userSettings {
			t.Errorf("after Uninstall:\n%s", saved(dirs))
		}
	}
}

func TestUninstallWithoutConfigOrBackupsKeepsEveryRestriction(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	write(t, dirs.UserSettings(), userSettings)
	write(t, filepath.Join(dirs.Home, ".netrc"), "")
	must(t, On(dirs, fallbackOptions))
	for n := range settings.KeptBackups {
		must(t, settings.Edit(dirs, func(doc *settings.Document) error { return doc.Set("counter", n) }))
	}
	must(t, os.Remove(config.Path(dirs)))
	must(t, Uninstall(dirs))
	after := saved(dirs)
	if !strings.Contains(after, `["~/.netrc", "~/diary"]`) || !strings.Contains(after, `"enabled": true`) || strings.Contains(after, "paddock") || strings.Contains(after, "Port") {
		t.Errorf("after Uninstall:\n%s", after)
	}
}

// An edit saves the journal and then the settings. This stops each edit between the two.
func TestAnEditThatWasKilledCanStillBeUndone(t *testing.T) {
	for name, change := range map[string]func(*journal){
		"off":      (*journal).undoAll,
		"fallback": func(j *journal) { j.turnOn(fallbackOptions, false) },
		"new port": func(j *journal) { j.setPorts(20002) },
	} {
		dirs := paths.ForHome(t.TempDir())
		write(t, dirs.UserSettings(), userSettings)
		must(t, On(dirs, options))
		var journalAtKill []byte
		attempt := 0
		attached := saved(dirs)
		must(t, edit(dirs, func(j *journal) {
			// A concurrent write makes the edit run again, by which time the first attempt's journal is on disk.
			attempt++
			if attempt == 1 {
				write(t, dirs.UserSettings(), attached+" ")
			} else {
				journalAtKill, _ = os.ReadFile(config.Path(dirs))
			}
			change(j)
		}))
		write(t, dirs.UserSettings(), attached)
		write(t, config.Path(dirs), string(journalAtKill))
		must(t, os.RemoveAll(settings.BackupDir(dirs)))
		must(t, Uninstall(dirs))
		if saved(dirs) != userSettings || !strings.Contains(string(journalAtKill), `"previous"`) {
			t.Errorf("%s: after Uninstall:\n%s", name, saved(dirs))
		}
	}
}
