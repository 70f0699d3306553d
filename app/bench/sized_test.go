//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"paddock/app/e2e/testbed"
)

const userSettings = "~/.claude/settings.json"

// sizedUser has scale times what a usual user has.
type sizedUser struct {
	*testbed.User
	scale  int
	aged   int
	texts  []string
	random *rand.Rand
	tray   *testbed.Tray
}

func newSizedUser(b *testing.B, scale int) *sizedUser {
	u := &sizedUser{User: testbed.NewUser(b), scale: scale, texts: goSource(b, 4<<20), random: rand.New(rand.NewPCG(5, 6))}
	each := func(count int, formats ...string) (list []string) {
		for n := range count * scale {
			list = append(list, fmt.Sprintf(formats[n%len(formats)], n))
		}
		return list
	}
	for _, name := range append(each(100, "~/.tool%d/config", "~/.tool%drc", "~/.config/tool%d/settings"), each(300, "src/%d/main.go", "src/lib/part%d.go")...) {
		u.Write(name, "text\n")
	}
	u.OK("git", "init", "-q")
	type object = map[string]any
	settings, err := json.MarshalIndent(object{
		"permissions": object{
			"allow": each(50, "Bash(tool%d run *)", "Bash(make target%d)", "WebFetch(domain:docs%d.test)"),
			"deny":  each(10, "Read(**/*.key%d)", "Edit(/generated%d/**)", "Read(~/.private%d/**)", "Bash(deploy%d *)", "Read(./.env.stage%d)"),
		},
		"sandbox": object{
			"excludedCommands": each(3, "vm%d *"),
			"network":          object{"allowedDomains": each(35, "cdn%d.test", "*.site%d.test"), "deniedDomains": each(5, "ads%d.test")},
		},
	}, "", "  ")
	testbed.Must(b, err)
	u.Write(userSettings, string(settings))
	u.Write(".claude/settings.json", `{"sandbox":{"network":{"allowedDomains":["one.test"]}}}`)
	var history strings.Builder
	for n := range 300 * scale {
		project := u.session(n, "")
		history.WriteString(strings.Repeat(fmt.Sprintf(`{"display":"go on","timestamp":1700000000000,"project":%q,"sessionId":%q}`+"\n", project, benchSessionID(n)), 10))
	}
	u.Write("~/.claude/history.jsonl", history.String())
	u.MadeUpTraffic(10_000 * scale)
	for _, name := range each(3, "task%d") {
		u.MadeUpWorkspace(name, map[string]string{"new.txt": "text"})
	}
	return u
}

// work leaves a workspace with 100 or 1,000 new files.
func (u *sizedUser) work(name string) {
	files := map[string]string{}
	for n := range 100 * u.scale {
		files[fmt.Sprintf("new/%d/%d.go", n/20, n)] = u.texts[n%len(u.texts)]
	}
	u.MadeUpWorkspace(name, files)
}

// session writes the nth session, which is n%25 days old, and returns its project.
func (u *sizedUser) session(n int, extra string) string {
	project := u.Path(fmt.Sprint("~/code/p", n%(30*u.scale)))
	u.Write(project+"/README.md", "text\n")
	u.MadeUpSession(benchSessionID(n), project, "Fix the build", "main.go", u.texts[n%len(u.texts)]+extra, time.Duration(n%25*24+1)*time.Hour)
	return project
}

// leak puts a new secret in one session in 25.
func (u *sizedUser) leak() {
	for n := 0; n < 300*u.scale; n += 25 {
		u.session(n, "\nghp_"+randomText(u.random, "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz0123456789", 36))
	}
}

// age adds a 25th as many sessions again, each 24 days old.
func (u *sizedUser) age() {
	for range 12 * u.scale {
		u.aged++
		u.session(300*u.scale+25*u.aged-1, "")
	}
}

// scaling prints a table of actions' times at both sizes. An action returns the time of the part that counts.
func scaling(b *testing.B, title string, rounds int, users [2]*sizedUser) (row func(name string, action func(u *sizedUser, round int) time.Duration)) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s (ms, median of %d; target: a ratio of at most 10)\n  \tusual\tten times\tratio\n", title, rounds)
	b.Cleanup(func() { _ = table.Flush() })
	b.ReportMetric(0, "ns/op")
	return func(name string, action func(*sizedUser, int) time.Duration) {
		var samples [2][]float64
		for round := range rounds {
			for i, u := range users {
				samples[i] = append(samples[i], milliseconds(action(u, round)))
			}
		}
		fmt.Fprintf(table, "  %s\t%.1f\t%.1f\t%.1f\n", name, median(samples[0]), median(samples[1]), median(samples[1])/median(samples[0]))
	}
}
