//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"paddock/app/e2e/testbed"
	"paddock/engine/activity"
	"paddock/engine/keychain/keychaintest"
)

func BenchmarkCommands(b *testing.B) {
	users := [2]*sizedUser{newSizedUser(b, 1), newSizedUser(b, 10)}
	for _, u := range users {
		u.Env = append(u.Env, keychaintest.Start(b))
		service := u.Start("paddock", "serve")
		testbed.Eventually(b, "the service", func() bool { return strings.Contains(service.Output(), "Serving") })
	}
	row := scaling(b, "Commands", 5, users)
	const sealOld = "transcripts seal --older-than 24d --yes"
	// N counts the rounds.
	for _, c := range []struct {
		before, command string
		status          int
	}{
		{command: "--version"}, {before: "on", command: "off"}, {before: "off", command: "on"},
		{command: "status"}, {command: "pending"}, {command: "grants"}, {command: "settings"},
		{command: "allow newN.test"}, {command: "allow hourN.test --for 1h"}, {command: "deny badN.test --always"}, {command: "revoke newN.test"},
		{before: "mode auto-allow off", command: "mode auto-allow on"}, {command: "exclude add toolN"}, {command: "exclude"}, {command: "exclude rm toolN"},
		{command: "preset"}, {before: "revoke registry.npmjs.org", command: "preset npm --yes"},
		{command: "requests add apiN.test GET"}, {command: "requests"}, {command: "requests rm apiN.test"},
		{command: "secret add API_N --host apiN.test"}, {command: "secret list"}, {command: "secret rm API_N"},
		{command: "explain a.site1.test"}, {command: "explain ./src/0/main.go"}, {command: "explain Bash(ls)"},
		{command: "trust --yes", before: "trust --revoke"}, {command: "doctor"}, {before: "misspell", command: "doctor --fix --yes"},
		{command: "log"}, {command: "log --blocked --since 1h"}, {command: "log --host absent.test"}, {command: "log --search absent"},
		{command: "run -- true"}, {command: "run -- claude --version"}, {command: "scratch list"}, {command: "scratch list --all"},
		{command: "scratch keep 2N"}, {before: "work", command: "scratch discard spare --yes"},
		{command: "transcripts"}, {command: "transcripts list --all"}, {command: "transcripts show"}, {command: "transcripts show " + benchSessionID(7)},
		{before: "leak", command: "transcripts scan --new", status: 1}, {before: "leak", command: "transcripts redact --yes"},
		{command: "transcripts keep"}, {command: "transcripts keep 6N --yes"},
		{command: "transcripts purge --all --dry-run"}, {before: "age", command: "transcripts purge --older-than 24d --yes"},
		{before: "age", command: sealOld}, {before: sealOld, command: "transcripts unseal --all --yes"},
		{command: "uninstall --dry-run"}, {before: "on", command: "uninstall --yes"},
	} {
		row(c.command, func(u *sizedUser, round int) time.Duration {
			switch c.before {
			case "":
			case "leak":
				u.leak()
			case "misspell":
				u.Write(userSettings, strings.Replace(u.Read(userSettings), `"deniedDomains": [`, fmt.Sprintf(`"deniedDomains": ["https://bad%d.test/",`, round), 1))
			case "work":
				u.work("spare")
			case "age":
				u.age()
			case sealOld:
				u.age()
				fallthrough
			default:
				u.Run("paddock", strings.Fields(c.before)...)
			}
			args := strings.Fields(strings.ReplaceAll(c.command, "N", fmt.Sprint(round)))
			cmd, start := u.Command("paddock", args...), time.Now()
			cmd.Stdin = strings.NewReader("a-token-that-is-made-up\n")
			if result := u.StartCommand(cmd).Wait(); result.Status != c.status {
				b.Errorf("%s: %v", c.command, result)
			}
			return time.Since(start)
		})
	}
	row("log -f, from its start to a new row", func(u *sizedUser, round int) time.Duration {
		host, start := fmt.Sprintf("followed%d.test", round), time.Now()
		follower := u.Start("paddock", "log", "-f")
		defer func() { _ = follower.Process.Kill() }()
		await := func(text string) {
			for ; !strings.Contains(follower.Output(), text); time.Sleep(200 * time.Microsecond) {
				if time.Since(start) > testbed.Patience {
					b.Fatalf("log -f did not print %s", text)
				}
			}
		}
		await("\n")
		log := activity.Open(u.Dirs)
		log.Add(activity.Row{Host: host, Port: 443})
		testbed.Must(b, log.Flush())
		await(host)
		return time.Since(start)
	})
}
