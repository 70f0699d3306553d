package sandbox_test

import (
	"slices"
	"testing"

	"paddock/app/e2e/testbed"
)

func TestAPackageFileIsSeparatedFromTheHostsCacheBeforeAChange(t *testing.T) {
	for script, expected := range map[string]string{
		"echo more >>node_modules/a/index.js":                               "cached\nmore\n",
		"echo new >node_modules/a/index.js":                                 "new\n",
		`python3 -c "import os; os.truncate('node_modules/a/index.js', 3)"`: "cac",
		"chmod 755 node_modules/a/index.js":                                 "cached\n",
	} {
		f := newBrokerFixture(t)
		const install = "rm -rf node_modules; mkdir -p node_modules/a; ln ~/store node_modules/a/index.js"
		const describeStore = "stat -c %a ~/store; cat ~/store"
		f.Write("~/store", "cached\n")
		f.runOutside(install)
		before := f.runOutside(describeStore)
		f.expectUnasked(script)
		if actual := f.Read("node_modules/a/index.js"); actual != expected || f.runOutside(describeStore) != before {
			t.Errorf("%s: the file is %q, and the store %q", script, actual, f.runOutside(describeStore))
		}
		if f.runOutside(install+"; "+script+"; "+describeStore) == before {
			t.Errorf("%s does not change the store outside either", script)
		}
	}
}

func TestAWriteThroughAnUnknownHardLinkIsHeld(t *testing.T) {
	f := newBrokerFixture(t)
	f.Write("~/outside", "original\n")
	f.Write(".envrc", "original\n")
	f.runOutside("mkdir node_modules; ln ~/outside linked; ln ~/outside node_modules/file; ln .envrc alias")
	for _, test := range []struct{ script, path string }{
		{"echo changed >linked", "linked"},
		{"echo changed >alias", "alias"},
		{"ln linked second; echo changed >second", "second"},
		{"mv node_modules/file moved; echo changed >moved", "moved"},
	} {
		if _, status := f.runInside(test.script); status == 0 || !slices.Equal(f.listRequestedPaths(), []string{test.path}) {
			t.Errorf("%s: status %d, prompts %q", test.script, status, f.listRequestedPaths())
		}
	}
	testbed.Lacks(t, f.Read("~/outside")+f.Read(".envrc"), "changed")
	testbed.Contains(t, f.expectUnasked("echo a >own; ln own copy; ln copy third; echo b >>third; cat own"), "a\nb\n")

	f.answer = approveAll
	f.runInside("echo changed >linked")
	testbed.Contains(t, f.Read("~/outside"), "changed")
}
