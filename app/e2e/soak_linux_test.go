package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"paddock/app/control"
	"paddock/app/e2e/testbed"
	"paddock/engine/approval"
)

var fullSoak = flag.Bool("full-soak", false, "soak with 20 sandboxes, 100,000 connections and 1,000 prompts")

// soakScript takes the allowed and the denied URL, then one unknown URL for each round.
// With the service down an unknown host is refused unasked, so it tries again, as an agent would.
const soakScript = `allowed=$1 denied=$2 round=0; shift 2
for unknown; do
	case $((round += 1)) in *[036]) way=--proxytunnel ;; *[147]) way="--socks5-hostname ${HTTP_PROXY#http://}" ;; *) way= ;; esac
	curl -sS $way "$allowed" | grep -c '^hello'
	curl -s $way "$denied" >/dev/null
	for try in $(seq 300); do curl -s "$unknown" | grep -E -o 'hello|you denied it' && break; sleep 0.2; done
done`

// question is a site that no rule names, and the answer that its prompt gets.
type question struct {
	*testbed.Site
	answer approval.Answer
}

type soak struct {
	attachedUser
	desktop       *testbed.Desktop
	tray          *testbed.Tray
	window        *testbed.Process
	notifications *testbed.Notifications
	questions     map[string]question // by port
	answered      map[string]bool
	confirmed     map[string]bool // the service took the answer
}

func TestSoak(t *testing.T) {
	sandboxes, connections, prompts, kills := 3, 600, 24, 3
	if *fullSoak {
		sandboxes, connections, prompts, kills = 20, 100_000, 1000, 9
	}
	s := &soak{attachedUser: newAttachedUser(t), questions: map[string]question{}, answered: map[string]bool{}, confirmed: map[string]bool{}}
	s.Write(userSettings, `{"env":{"COUNT":"0"},"sandbox":{"network":{"allowedDomains":["allowed.test"],"deniedDomains":["denied.test"]}}}`)
	var served atomic.Int64
	allowed := "http://allowed.test" + sitePort(testbed.Serve(t, "198.51.100.1:0", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		served.Add(1)
		w.Header().Set("Connection", "close")
		fmt.Fprintln(w, "hello")
	}), nil).Listener)
	denied := testbed.NewSite(t, "0")
	s.OK("git", "init", "-q")
	s.desktop = s.NewDesktop()
	s.desktop.StartPanel()
	s.notifications, s.tray = s.desktop.StartDunst(), s.desktop.StartTray()
	s.OK("paddock", "on")
	s.openWindow()
	s.OK("paddock", "run", "--", "curl", "-s", denied.URL("denied.test"))
	port, before := s.status().Port, s.footprint()

	start := time.Now()
	var runs []*testbed.Process
	for range sandboxes {
		args := []string{"run", "--", "bash", "-c", soakScript, "soak", fmt.Sprintf("%s/[1-%d]", allowed, connections/prompts), denied.URL("denied.test")}
		for range prompts / sandboxes {
			args = append(args, s.newQuestion())
		}
		runs = append(runs, s.Start("paddock", args...))
	}
	writer := s.startRivalWriter()
	attached := s.Start("sh", "-c", `while curl -s --proxy "$0" "$1"; sleep 0.1; do :; done`, fmt.Sprint("127.0.0.1:", port), denied.URL("denied.test"))
	var launcherPeak int
	// The kills fall in the first half, so that a leak has the second in which to show.
	for killed := 0; slices.ContainsFunc(runs, (*testbed.Process).Running); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 20*time.Minute {
			t.Fatalf("stuck after %d prompts", len(s.answered))
		}
		if killed < kills && len(s.answered) >= (killed+1)*prompts/(2*kills) {
			s.killAndRestart(killed)
			killed++
		}
		s.answerPrompts()
		launcherPeak = max(launcherPeak, statusKB(runs[0].Process.Pid, "VmHWM"))
	}
	took, rival := time.Since(start), writer()
	_ = attached.Process.Kill()

	for _, run := range runs {
		r := run.Wait()
		if whole := len(regexp.MustCompile(fmt.Sprintf(`(?m)^%d$`, connections/prompts)).FindAllString(r.Stdout, -1)); whole != prompts/sandboxes {
			t.Errorf("allowed traffic failed in %d rounds: %v", prompts/sandboxes-whole, r)
		}
	}
	if served.Load() != int64(connections) || denied.Connections.Load() != 0 || len(s.answered) != prompts {
		t.Errorf("%d of %d connections, %d to the denied host, %d of %d prompts", served.Load(), connections, denied.Connections.Load(), len(s.answered), prompts)
	}
	testbed.Contains(t, attached.Output(), "denied by")
	s.checkAnswers(rival)

	t.Log("everything still works, and is as small as it was")
	last := s.curl(testbed.NewSite(t, "0").URL("two.test"))
	s.notifications.Await("two.test")
	s.OK("paddock", "allow", "two.test", "--once")
	testbed.Contains(t, last.Wait().Stdout, "hello")
	after := s.settle(before)
	t.Logf("%d sandboxes, %d connections, %d prompts and %d kills in %s; the rival wrote %d times and overwrote %d approvals",
		sandboxes, connections, prompts, kills, took.Round(time.Second), rival.writes, len(rival.overwritten))
	t.Logf("the tray went from %d to %d descriptors and from %d to %d kB of its own memory; a launcher peaked at %d kB",
		before.descriptors, after.descriptors, before.memoryKB, after.memoryKB, launcherPeak)
}

func (s *soak) newQuestion() (url string) {
	answers := []approval.Answer{approval.Always, approval.Deny, approval.Once, approval.ForProject, approval.ForAWhile}
	q := question{testbed.NewSite(s.T, "0"), answers[len(s.questions)%len(answers)]}
	s.questions[q.Port] = q
	return q.URL("one.test")
}

// answerPrompts lets a call fail, since the service may be between lives; the prompt then comes again.
func (s *soak) answerPrompts() {
	reply, err := control.Call(s.T.Context(), s.Dirs, control.Request{Op: control.OpState})
	if err != nil {
		return
	}
	for _, p := range reply.State.Prompts {
		port := fmt.Sprint(p.Port)
		q, known := s.questions[port]
		if !known || !s.answered[port] && q.Connections.Load() > 0 {
			s.T.Fatalf("this should not be asked, or was reached before the answer: %+v", p)
		}
		s.answered[port] = true
		_, err := control.Call(s.T.Context(), s.Dirs, control.Request{Op: control.OpAnswer, PromptID: p.ID, Answer: q.answer})
		s.confirmed[port] = s.confirmed[port] || err == nil
	}
}

func (s *soak) checkAnswers(rival rivalReport) {
	settings, own := s.Read(userSettings), s.Read(ownConfig)
	grants := s.OK("paddock", "grants", "--json")
	for port, q := range s.questions {
		entry := `"one.test:` + port + `"`
		kept := map[approval.Answer]bool{approval.Always: strings.Contains(settings, entry), approval.ForProject: strings.Contains(own, entry)}
		if q.answer == approval.ForAWhile && s.confirmed[port] && !strings.Contains(grants, entry) {
			s.T.Errorf("the hour's grant for %s was lost", entry)
		}
		for answer, is := range kept {
			if is != (q.answer == answer) && (is || !rival.overwritten[entry]) {
				s.T.Errorf("%s was answered %q, and its being kept as %q is %v", entry, q.answer, answer, is)
			}
		}
		if n := q.Connections.Load(); (n == 0) != (q.answer == approval.Deny) {
			s.T.Errorf("%s was answered %q and saw %d connections", entry, q.answer, n)
		}
	}
	if rival.err != nil || !json.Valid([]byte(settings)) || s.status().State != "on" {
		s.T.Errorf("%v, with %+v and\n%s", rival.err, s.status(), settings)
	}
}

func (s *soak) openWindow() {
	s.window = s.Start("paddock-tray", "--window", "--page", "network")
	s.desktop.AwaitWindow("")
}

func (s *soak) killAndRestart(turn int) {
	victim := []*testbed.Process{s.tray.Process, s.window, s.notifications.Daemon}[turn%3]
	if !victim.Running() {
		s.T.Fatalf("%v ended by itself: %v", victim.Args, victim.Wait())
	}
	testbed.Must(s.T, victim.Process.Kill())
	switch victim.Wait(); victim {
	case s.tray.Process:
		s.tray = s.desktop.StartTray()
	case s.window:
		s.openWindow()
	default:
		s.notifications = s.desktop.StartDunst()
	}
}

type rivalReport struct {
	writes      int
	overwritten map[string]bool // entries that the rival itself replaced unseen
	err         error
}

// startRivalWriter counts in the settings as Claude Code edits them, with no lock, until the returned function is called.
func (s *soak) startRivalWriter() (stop func() rivalReport) {
	ctx, cancel := context.WithCancel(s.T.Context())
	path, staged, done := s.Path(userSettings), s.Path("~/rival.json"), make(chan rivalReport, 1)
	step := func(r *rivalReport) error {
		read, err := os.ReadFile(path)
		count := func(n int) string { return fmt.Sprintf(`"COUNT":"%d"`, n) }
		if err != nil || !strings.Contains(string(read), count(r.writes)) {
			return fmt.Errorf("the rival's write %d was lost (%w): %s", r.writes, err, read)
		}
		if err := os.WriteFile(staged, []byte(strings.Replace(string(read), count(r.writes), count(r.writes+1), 1)), 0o644); err != nil {
			return err
		}
		// An exchange in place of a rename shows what this write replaced.
		if err := unix.Renameat2(unix.AT_FDCWD, staged, unix.AT_FDCWD, path, unix.RENAME_EXCHANGE); err != nil {
			return err
		}
		replaced, _ := os.ReadFile(staged)
		for _, entry := range regexp.MustCompile(`"one\.test:\d+"`).FindAllString(string(replaced), -1) {
			if !strings.Contains(string(read), entry) {
				r.overwritten[entry] = true
			}
		}
		r.writes++
		return os.Remove(staged)
	}
	go func() {
		report := rivalReport{overwritten: map[string]bool{}}
		for ; ctx.Err() == nil && report.err == nil; time.Sleep(50 * time.Millisecond) {
			report.err = step(&report)
		}
		done <- report
	}()
	return func() rivalReport { cancel(); return <-done }
}

// footprint is what a soak must give back.
type footprint struct {
	descriptors, memoryKB int // the tray's
	things                map[string]int
}

func statusKB(pid int, field string) (kB int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, value, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(value, &kB)
	return kB
}

// lasting names the files that are meant to stay, each with a bound of its own.
var lasting = regexp.MustCompile(`/backups/settings-|/activity\.jsonl|/grants\.json$|\.lock$|/paddock/proof$`)

func (s *soak) footprint() footprint {
	pid := s.tray.Process.Process.Pid
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	f := footprint{len(descriptors), statusKB(pid, "RssAnon"), map[string]int{}}
	names, _ := filepath.Glob("/proc/[0-9]*/comm")
	for _, name := range names {
		if program, err := os.ReadFile(name); err == nil {
			f.things["process "+strings.TrimSpace(string(program))]++
		}
	}
	for _, root := range []string{"/tmp", s.Project, s.Dirs.Claude, s.Dirs.Config, s.Dirs.State, s.Dirs.Cache, s.Dirs.Runtime} {
		_ = filepath.WalkDir(root, func(path string, _ os.DirEntry, err error) error {
			if err == nil && !lasting.MatchString(path) {
				f.things["file "+path]++
			}
			return nil
		})
	}
	return f
}

// settle waits for the footprint to shrink back. The slack in memory is what Go's collector may keep in hand.
func (s *soak) settle(before footprint) footprint {
	const slackKB = 16 << 10
	for deadline := time.Now().Add(testbed.Patience); ; time.Sleep(200 * time.Millisecond) {
		now := s.footprint()
		var extra []string
		for thing, count := range now.things {
			if count > before.things[thing] {
				extra = append(extra, thing)
			}
		}
		// The race detector's own records grow with the work.
		small := now.memoryKB <= before.memoryKB+slackKB || os.Getenv("GORACE") != ""
		if len(extra) == 0 && now.descriptors <= before.descriptors && small {
			return now
		}
		if time.Now().After(deadline) {
			s.T.Errorf("not given back: %q", extra)
			return now
		}
	}
}
