package bench

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"paddock/app/e2e/testbed"
)

// road is one way to start a command, and for it to reach a site.
type road struct {
	name    string
	command func(args ...string) *exec.Cmd
}

// through starts each command behind the words of launcher, if any.
func through(u *testbed.User, name string, launcher ...string) road {
	return road{name, func(args ...string) *exec.Cmd {
		args = slices.Concat(launcher, args)
		return u.Command(args[0], args[1:]...)
	}}
}

const (
	paddockSettings = `{"sandbox":{"network":{"allowedDomains":["allowed.test"]}}}`
	srtSettings     = `{"network":{"allowedDomains":["allowed.test"],"deniedDomains":[]},"filesystem":{"denyRead":[],"allowWrite":["."],"denyWrite":[]}}`
	// Without allow_local_binding, Codex refuses the addresses that stand in for the internet.
	codexSettings = `default_permissions = "bench"
features.network_proxy = true
[permissions.bench]
extends = ":workspace"
network = {enabled = true, allow_local_binding = true, domains = {"allowed.test" = "allow"}}
`
)

func paddockRun(u *testbed.User) road {
	u.Write("~/.claude/settings.json", paddockSettings)
	return through(u, "paddock run", "paddock", "run", "--")
}

// sandboxes returns Paddock and its peers, each set to write in the project and reach one host, and seen to do so.
func sandboxes(u *testbed.User) []road {
	u.Write("~/.srt-settings.json", srtSettings)
	u.Write("~/.codex/config.toml", codexSettings)
	// Its own binary, without the Node script that npm puts in front.
	codex, _ := filepath.Glob("/mnt/tools/node_modules/@openai/codex-*/vendor/*/bin/codex")
	if len(codex) != 1 {
		u.T.Fatal("the peers are not installed: run `make bench`")
	}
	all := []road{paddockRun(u), through(u, "srt", "srt", "--"), through(u, "codex sandbox", codex[0], "sandbox", "--")}
	site := testbed.NewSite(u.T, "0")
	for _, r := range all {
		seen := u.StartCommand(r.command("curl", "-sS", site.URL("allowed.test"), site.URL("one.test"))).Wait()
		if testbed.Contains(u.T, seen.Stdout, "hello from allowed.test"); strings.Contains(seen.Stdout, "hello from one.test") {
			u.T.Fatalf("%s does not filter: %v", r.name, seen)
		}
	}
	return all
}
