//go:build linux

package e2e

import (
	"embed"
	"fmt"
	"os"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/attach"
)

const settingsBeforeFirstRelease = "{\n  \"model\": \"opus\"\n}\n"

// attachAsFirstRelease writes the files that `paddock on --auto-allow` wrote in release 0.1.0.
func attachAsFirstRelease(t *testing.T) fencedUser {
	u := newToggleUser(t, "")
	u.Write("~/.npmrc", "fund=false\n")
	u.outside(`mkdir ~/bin; ln -s "$(command -v paddock)" ~/bin/paddock`)
	replacer := strings.NewReplacer("@HOME@", u.Dirs.Home, "@CLAUDE_TEMP@", strings.Replace(u.Dirs.ClaudeTemp, u.Dirs.Home, "~", 1), "@PORT@", fmt.Sprint(findFreePort(t)))
	for name, path := range map[string]string{"settings": userSettings, "config": "~/.config/paddock/config.json"} {
		template, err := releasedAttachment.ReadFile("testdata/attached-0.1.0/" + name + ".json.in")
		testbed.Must(t, err)
		u.Write(path, replacer.Replace(string(template)))
	}
	u.Write("~/.config/paddock/npmrc", "fund=false\n")
	u.Write("~/.cache/paddock/.keep", "")
	return u
}

//go:embed testdata/attached-0.1.0
var releasedAttachment embed.FS

func TestAnAttachedUserIsMovedOverWithRunningSessionsUnharmed(t *testing.T) {
	u := attachAsFirstRelease(t)
	site := testbed.NewSite(t, "0")
	u.OK("paddock", "allow", "allowed.test")
	// With no hooks, nothing starts the service before the test does.
	u.Write(".claude/settings.local.json", `{"disableAllHooks": true}`)
	claude := u.startUnrestrictedClaude()
	const identify = "echo builtin=$SANDBOX_RUNTIME paddock=$PADDOCK_SANDBOX; " + confinementProbe
	testbed.Contains(t, claude.Bash(identify), "builtin=1", "confined")
	testbed.Must(t, os.Remove(u.Path(".claude/settings.local.json")))

	u.serve()
	testbed.Eventually(t, "the running session to use Paddock's sandbox", func() bool {
		result := claude.Bash(identify + "; curl -sS " + site.URL("allowed.test"))
		testbed.Contains(t, result, "confined", "hello from allowed.test")
		return t.Failed() || strings.Contains(result, "builtin= paddock=1")
	})
	if status := u.status(); status.State != attach.StateOn || status.Kind != attach.EnginePaddock || !status.AutoAllow.On {
		t.Errorf("status: %+v", status)
	}
	testbed.Lacks(t, u.Read(userSettings), "paddock hook", "NPM_CONFIG_GLOBALCONFIG", "/tasks")
	claude.Finish()

	u.OK("paddock", "revoke", "allowed.test")
	u.OK("paddock", "uninstall", "--yes")
	if actual := strings.Join(strings.Fields(u.Read(userSettings)), ""); actual != `{"model":"opus","sandbox":{"network":{"allowedDomains":[]}}}` {
		t.Errorf("after uninstall: %s", actual)
	}
}

func TestTheFirstReleasesSettingsAreRestoredByteForByte(t *testing.T) {
	for name, undo := range map[string]string{
		"uninstall":               "paddock uninstall --yes",
		"off":                     "paddock off",
		"after the upgrade":       "paddock serve --background >/dev/null 2>&1 & until grep -q paddock-shell " + userSettings + "; do sleep 0.1; done; paddock uninstall --yes",
		"with the config removed": "rm ~/.config/paddock/config.json; paddock uninstall --yes",
	} {
		t.Run(name, func(t *testing.T) {
			u := attachAsFirstRelease(t)
			u.Write("~/.local/state/paddock/backups/settings-20270104T120000.000000000.json", settingsBeforeFirstRelease)
			u.outside(undo)
			if actual := u.Read(userSettings); actual != settingsBeforeFirstRelease {
				t.Errorf("settings:\n%s", actual)
			}
		})
	}
}
