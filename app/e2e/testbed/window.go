package testbed

import (
	"strconv"
	"strings"
)

// AwaitWindow waits until the title of Paddock's window, which is that of its
// top sheet, matches a regular expression. It gives it the keyboard and returns the title.
func (d *Desktop) AwaitWindow(title string) string {
	d.T.Helper()
	var id string
	Eventually(d.T, "a window called "+title, func() bool {
		id, _, _ = strings.Cut(d.Run("xdotool", "search", "--onlyvisible", "--name", title+".*Paddock$").Stdout, "\n")
		return id != ""
	})
	d.OK("xdotool", "windowactivate", "--sync", id)
	return strings.TrimSpace(d.OK("xdotool", "getwindowname", id))
}

// Press presses real keys, named as xdotool names them.
func (d *Desktop) Press(keys ...string) {
	d.T.Helper()
	d.OK("xdotool", append([]string{"key", "--delay", "60"}, keys...)...)
}

// PurgeEverything works the window's purge page with the keyboard, and returns
// the title of its report, such as "Freed 12 kB in 2 sessions – Paddock".
func (d *Desktop) PurgeEverything() string {
	d.T.Helper()
	d.AwaitWindow("^Purge transcripts")
	d.Screenshot("purge-1-choose")
	d.Press("shift+Tab", "shift+Tab", "space") // from Cancel, past the backups, to Everything
	d.AwaitWindow("^Purge [0-9]")
	d.Screenshot("purge-2-preview")
	d.Press("Tab", "Tab", "Tab", "space")
	d.AwaitWindow("^Delete ")
	d.Screenshot("purge-3-confirm")
	d.Press("Tab", "space")
	report := d.AwaitWindow("^Freed ")
	d.Screenshot("purge-4-report")
	return report
}

// WindowPicture waits for the window to settle, and returns a digest of its
// pixels. It saves them as NAME.png in $PADDOCK_TEST_OUT, if that is set.
func (d *Desktop) WindowPicture(name string) string {
	d.T.Helper()
	return d.OK("sh", "-c", `
		window=$(xdotool search --onlyvisible --name 'Paddock$' | head -1)
		[ -d /mnt/out ] && sleep 1.2 && import -window "$window" "/mnt/out/$0.png"
		sleep 0.2; import -window "$window" rgb:- | cksum`, name)
}

// PointInWindow moves the mouse to a place counted from the corner of Paddock's window.
func (d *Desktop) PointInWindow(x, y int) {
	d.T.Helper()
	d.OK("xdotool", "search", "--onlyvisible", "--name", "Paddock$", "mousemove", "--window", "%1", strconv.Itoa(x), strconv.Itoa(y))
}

// ClickInWindow clicks at such a place.
func (d *Desktop) ClickInWindow(x, y int) {
	d.T.Helper()
	d.PointInWindow(x, y)
	d.OK("xdotool", "sleep", "0.3", "click", "1")
}
