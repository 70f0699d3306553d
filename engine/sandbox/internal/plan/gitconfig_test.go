package plan

import (
	"slices"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

// FuzzGitConfig compares the parser with git on each config that the parser accepts.
func FuzzGitConfig(f *testing.F) {
	for _, seed := range []string{
		"[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://one.test/a\n", "\ufeff[User]\r\nName=a ; b\r\n",
		"[user] name = a\n", "[core]pager=x\n", "[user]\nname = a\\\n[core]\npager = x\n", "[user \"]\"][core]\npager = x\n", "[user]\nname = a\r[core]\rpager = x",
		"[user]\n# a \\\n[core]\nfsmonitor = x\n", "[remote \"a\"]\nurl = ext::sh\n", "[remote.a]\nuploadpack = x\n", "[include]\npath = x\n", "[core \"x\"]\nbare\n",
		"[core] # comment\nhooksPath = \"a b\" c\\t ; d\n", "[a.B \"C\\\"\"]\nd = e \\\n f", "[user]\nname = a # b \\\n[core]\npager = x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := parseGitConfig(text)
		if err != nil {
			if keepsActiveSettings("/", text, text) {
				t.Error("a config with a syntax error was accepted")
			}
			return
		}
		u := testbed.NewUser(t)
		u.Write("config", text)
		result := u.Run("git", "config", "--file", "config", "--list", "-z")
		if result.Status != 0 {
			return // git runs nothing from it
		}
		// Older versions of git turn unquoted white space into spaces.
		normalizer := strings.NewReplacer("\t", " ", "\r", " ")
		var expected, actual []string
		for entry := range strings.SplitSeq(result.Stdout, "\x00") {
			if key, value, _ := strings.Cut(entry, "\n"); entry != "" {
				expected = append(expected, strings.Trim(strings.ReplaceAll(key, "..", "."), ".")+"="+normalizer.Replace(value))
			}
		}
		for _, s := range settings {
			key := strings.Replace(s.key, ".", "."+s.subsection+".", 1)
			actual = append(actual, strings.Trim(strings.ReplaceAll(key, "..", "."), ".")+"="+normalizer.Replace(s.value))
		}
		if !slices.Equal(expected, actual) {
			t.Errorf("git reads %q, the parser %q", expected, actual)
		}
	})
}

func TestOnlyInertChangesToAGitConfigAreAccepted(t *testing.T) {
	const before = "[core]\n\tpager = less\n\tpager = cat\n[filter \"a\"]\n\tclean = x\n"
	for after, expected := range map[string]bool{
		before + "[branch \"a\"]\n\tremote = origin\n":  true,
		before + "[user] name = a # comment\n":          true,
		before + "[core] # comment\n\thooksPath = x\n":  false,
		before + "[remote \"a\"]\n\turl = ext::sh\n":    false,
		before + "[remote \"a\"]\n\turl = helper://a\n": false,
		before + "[submodule \"a\"]\n\tupdate = !sh\n":  false,
		before + "[user]\n\tname = \"a\n":               false,
		before + "[core]\n\tpager = less\n":             false,
		strings.Replace(before, `"a"`, `"b"`, 1):        false,
		"":                                              false,
	} {
		if actual := IsInertGitFile("/project/.git/config", before, after); actual != expected {
			t.Errorf("%q: expected %t", after, expected)
		}
	}
}
