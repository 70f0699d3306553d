//go:build unix

package toolenv

import (
	"cmp"
	_ "embed"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/safefile"
	"paddock/engine/sandbox/internal/plan"

	"paddock/engine/policy"
	"paddock/engine/sandbox/stage"
)

//go:embed ssh.sh
var sshScript string

// configureSSH gives git an ssh that goes through the proxy. It needs a config of
// its own: ssh refuses the system's here, where root's files seem to be nobody's.
func (b *builder) configureSSH(p *plan.Plan, proxyAddress string) {
	userConfig := filepath.Join(p.Dirs.Home, ".ssh", "config")
	config := "ProxyCommand " + strings.ReplaceAll(quoteShell(p.Executable), "%", "%%") + " " + stage.ConnectFlag + " " + proxyAddress + " %h %p\n" +
		// ssh adds a new host to the first of these.
		"UserKnownHostsFile " + quoteSSHPath(filepath.Join(p.CacheDir, "known_hosts")) + " " + quoteSSHPath(filepath.Join(filepath.Dir(userConfig), "known_hosts")) + "\n" +
		"UpdateHostKeys no\nControlPath none\n"
	if at := p.Resolve(userConfig); at.Info != nil {
		switch access := p.At(at.Path); {
		case access.Visible() && p.At(filepath.Dir(userConfig)).Visible():
			config += "Include " + quoteSSHPath(userConfig) + "\n"
		case access.Visible() || b.get("SSH_AUTH_SOCK") != "" && access.By.Strength == policy.Default:
			public := publicSSHConfig{home: p.Dirs.Home, file: b.addFile, budget: maxSSHFiles}
			config += public.filterFile(userConfig)
		}
	}
	ssh := cmp.Or(b.get("GIT_SSH_COMMAND"), "ssh")
	b.set("sh "+quoteShell(b.addFile("ssh.sh", sshScript))+" "+ssh+" -F "+quoteShell(b.addFile("ssh_config", config)), "GIT_SSH_COMMAND")
	b.set("ssh", "GIT_SSH_VARIANT")
}

func quoteShell(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func quoteSSHPath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(path) + `"`
}

// maxSSHFiles ends a config that includes itself.
const maxSSHFiles = 256

// publicSSHKeywords say where a host is and how to speak to it. The others name commands, sockets and secrets.
var publicSSHKeywords = []string{
	"hostname", "user", "port", "hostkeyalias", "stricthostkeychecking", "connecttimeout", "serveraliveinterval",
	"hostkeyalgorithms", "pubkeyacceptedalgorithms", "pubkeyacceptedkeytypes", "kexalgorithms", "ciphers", "macs",
}

// publicSSHConfig copies what git needs of a hidden ssh config.
type publicSSHConfig struct {
	home   string
	file   func(name, content string) (path string)
	budget int
}

// filterFile returns the copy of one file. Each file that it includes gets a copy of its own, so that ssh scopes them as it does outside.
func (c *publicSSHConfig) filterFile(path string) string {
	text, _ := safefile.ReadSmall(path)
	var public strings.Builder
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " #")
		end := strings.IndexAny(line, " \t=")
		if end < 0 {
			continue
		}
		switch keyword, value := strings.ToLower(line[:end]), strings.TrimLeft(line[end:], " \t="); {
		case keyword == "match" && strings.Contains(strings.ToLower(value), "exec"):
			public.WriteString("Host !*\n")
		case keyword == "host" || keyword == "match" || slices.Contains(publicSSHKeywords, keyword):
			public.WriteString(line + "\n")
		case keyword == "include":
			for _, included := range c.expandGlobs(value) {
				if c.budget--; c.budget >= 0 {
					public.WriteString("Include " + quoteSSHPath(c.file("ssh_"+plan.Digest(included), c.filterFile(included))) + "\n")
				}
			}
		case keyword == "identityfile":
			// The public half makes ssh offer that key of the agent's first, which picks the account.
			for _, key := range c.expandGlobs(`"` + strings.TrimSuffix(strings.Trim(value, `"`), ".pub") + `.pub"`) {
				if text, _ := safefile.ReadSmall(key); strings.HasPrefix(text, "ssh-") || strings.HasPrefix(text, "ecdsa-") || strings.HasPrefix(text, "sk-") {
					public.WriteString("IdentityFile " + quoteSSHPath(strings.TrimSuffix(c.file(plan.Digest(key)+".pub", text), ".pub")) + "\n")
				}
			}
		}
	}
	return public.String()
}

// expandGlobs expands a list of globs, any of which may be in double quotes.
func (c *publicSSHConfig) expandGlobs(list string) (matches []string) {
	for i, part := range strings.Split(list, `"`) {
		globs := []string{part}
		if i%2 == 0 {
			globs = strings.Fields(part)
		}
		for _, glob := range globs {
			if first, rest, _ := strings.Cut(glob, "/"); first == "~" || first == "%d" {
				glob = filepath.Join(c.home, rest)
			}
			found, _ := filepath.Glob(paths.AbsFrom(filepath.Join(c.home, ".ssh"), glob))
			matches = append(matches, found...)
		}
	}
	return matches
}
