//go:build linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"paddock/app/e2e/testbed"
	"paddock/engine/keychain/keychaintest"
)

// BenchmarkScreens times an open window from a request for a screen to the last pixel that changes.
func BenchmarkScreens(b *testing.B) {
	users := [2]*sizedUser{newSizedUser(b, 1), newSizedUser(b, 10)}
	desktops := map[*sizedUser]*testbed.Desktop{}
	for _, u := range users {
		d := u.NewDesktop()
		u.Env = append(u.Env, "FYNE_THEME=light", keychaintest.Start(b))
		u.Write("~/.config/fyne/settings.json", `{"no_animations":true}`) // a pressed button would fade for 300 ms
		u.leak()
		u.work("big")
		u.OK("paddock", "transcripts", "seal", "--older-than", "24d", "--yes")
		u.Run("paddock", "transcripts", "scan", "--new")
		for n := range 2 * u.scale {
			u.OK("paddock", "requests", "add", fmt.Sprintf("api%d.test", n), "GET")
			u.OK("sh", "-c", fmt.Sprintf("echo a-token-that-is-made-up | paddock secret add API_%d --host api%[1]d.test", n))
		}
		u.OK("paddock", "on")
		desktops[u] = d
	}
	row := scaling(b, "The window's screens", 3, users)
	// A page is turned to from the settings. A sheet is opened by a click on its page.
	for _, s := range []struct {
		page, sheet string
		x, y        int
	}{
		{page: "overview"}, {page: "network"}, {"network", "a connection", 450, 175}, {page: "rules"}, {page: "tokens"},
		{page: "sandbox"}, {page: "excluded"}, {page: "workspaces"}, {"workspaces", "apply", 1032, 273},
		{page: "transcripts"}, {"transcripts", "a session", 300, 400}, {"transcripts", "seal", 945, 330},
		{page: "secrets"}, {"secrets", "a finding", 400, 207}, {"secrets", "redact all", 1030, 105},
		{page: "retention"}, {page: "sealed"}, {page: "purge"}, {"purge", "everything", 477, 198}, {page: "settings"},
	} {
		name := strings.TrimSuffix(s.page+", "+s.sheet, ", ")
		row(name, func(u *sizedUser, round int) time.Duration {
			const quiet = 500 * time.Millisecond
			d, first := desktops[u], "settings"
			if s.sheet != "" {
				first = s.page
			} else if s.page == first {
				first = "sandbox"
			}
			cmd, screen := d.Command("paddock-tray", "--window", "--page", first), d.Screen()
			pages, err := cmd.StdinPipe()
			testbed.Must(b, err)
			window := d.StartCommand(cmd)
			defer func() { _ = window.Process.Signal(os.Interrupt); window.Wait() }()
			d.AwaitWindow("^")
			d.PointInWindow(s.x, s.y)
			screen.Settle(quiet)
			start := time.Now()
			if s.sheet == "" {
				_, _ = fmt.Fprintln(pages, s.page)
			} else {
				d.OK("xdotool", "click", "--delay", "0", "1")
			}
			took := screen.Settle(quiet).Sub(start)
			if s.sheet != "" && d.AwaitWindow("^") == "Paddock" {
				b.Errorf("the click did not open %s", name)
			}
			if round == 0 {
				d.WindowPicture(fmt.Sprintf("screen-%d-%s", u.scale, name))
			}
			return took
		})
	}
}
