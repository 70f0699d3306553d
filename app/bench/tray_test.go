//go:build linux

package bench

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"paddock/app/e2e/testbed"
	"paddock/engine/config"
)

// hold opens a connection that waits for an answer.
func (u *sizedUser) hold(host string) net.Conn {
	c, err := config.Load(u.Dirs)
	testbed.Must(u.T, err)
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", c.Port))
	testbed.Must(u.T, err)
	u.T.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", host)
	testbed.Must(u.T, err)
	return conn
}

// until is the time to the first menu that is whole and has a matching entry. It polls faster than Await.
func (u *sizedUser) until(start time.Time, match func(testbed.MenuItem) bool) time.Duration {
	for ; time.Since(start) < testbed.Patience; time.Sleep(time.Millisecond) {
		menu := u.tray.Menu()
		for _, item := range menu {
			if match(item) && menu[len(menu)-1].Path == "Quit" {
				return time.Since(start)
			}
		}
	}
	u.T.Fatalf("the menu did not change: %v", u.tray.Menu())
	return 0
}

func BenchmarkTrayActions(b *testing.B) {
	users, site := [2]*sizedUser{newSizedUser(b, 1), newSizedUser(b, 10)}, testbed.NewSite(b, "0")
	for _, u := range users {
		d := u.NewDesktop()
		d.StartPanel()
		u.OK("paddock", "on")
		d.StartDunst()
		u.tray = d.StartTray()
		u.tray.Await("Transcripts:", "sessions")
	}
	// A redraw gives the entries new IDs, so a click waits for the last one.
	settled := func(u *sizedUser, parts ...string) testbed.MenuItem {
		time.Sleep(300 * time.Millisecond)
		return u.tray.Await(parts...)
	}
	row := scaling(b, "The tray", 5, users)
	for _, label := range []string{"Sandbox", "Modes > Run sandboxed commands without asking"} {
		row(label+", two clicks to their marks", func(u *sizedUser, _ int) (took time.Duration) {
			for range 2 {
				old, start := settled(u, label), time.Now()
				u.tray.ChooseItem(old)
				took += u.until(start, func(item testbed.MenuItem) bool { return item.Path == old.Path && item.Checked != old.Checked })
			}
			return took
		})
	}
	for _, answer := range []string{"Allow once", "Always allow"} {
		row(answer+", to the held connection", func(u *sizedUser, _ int) time.Duration {
			conn := u.hold("two.test:" + site.Port)
			defer u.Run("paddock", "revoke", "two.test:"+site.Port)
			item, start := settled(u, "Waiting: two.test", answer), time.Now()
			u.tray.ChooseItem(item)
			status, _ := bufio.NewReader(conn).ReadString('\n')
			testbed.Contains(b, status, " 200 ")
			return time.Since(start)
		})
	}
	row("A prompt, to its entry among 5 or 50", func(u *sizedUser, round int) time.Duration {
		for n := 0; round == 0 && n < 5*u.scale; n++ {
			u.hold(fmt.Sprintf("waiting%d.test:443", n))
		}
		settled(u, fmt.Sprint("waiting", 5*u.scale-1))
		host, start := fmt.Sprintf("late%d.test", round), time.Now()
		u.hold(host + ":443")
		return u.until(start, func(item testbed.MenuItem) bool { return strings.Contains(item.Path, host) })
	})
}
