package bench

import (
	"fmt"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

// createSourceTree commits 10,000 files of 2 KB in 500 directories below src.
func createSourceTree(b *testing.B) *testbed.User {
	u := testbed.NewUser(b)
	for i := range 10_000 {
		u.Write(fmt.Sprintf("src/module%d/part%d/file%d.js", i/500, i/20, i), strings.Repeat(fmt.Sprintf("exports.part = %5d\n", i), 100))
	}
	u.OK("sh", "-ec", "git init -q; git add .; git -c user.name=T -c user.email=t@example.test -c gc.auto=0 commit -qm first; git gc -q")
	return u
}

func BenchmarkBrokerNpmCI(b *testing.B) {
	u := createNpmProject(b, "http")
	insideAndOutside(b, u, "npm ci of 300 packages, with a warm cache", "at most 1.2x", 7, []string{"node_modules"}, "npm", "ci", "--prefer-offline")
}

func BenchmarkBrokerCheckout(b *testing.B) {
	insideAndOutside(b, createSourceTree(b), "git checkout of 10,000 files", "none", 7, []string{"src"}, "git", "checkout", "-q", "HEAD", "--", "src")
}

func BenchmarkBrokerTar(b *testing.B) {
	u := createSourceTree(b)
	u.OK("tar", "cf", "src.tar", "src")
	insideAndOutside(b, u, "tar x of 10,000 files", "none", 7, []string{"src"}, "tar", "xf", "src.tar")
}

func BenchmarkBrokerReads(b *testing.B) {
	u := createSourceTree(b)
	search := []string{"sh", "-c", "grep -rl 'part =  9999' src"}
	insideAndOutside(b, u, "grep -r in 10,000 files", "none", 7, nil, search...)
	u.Write(".env", "TOKEN=1")
	u.Write(".claude/settings.json", `{"permissions":{"deny":["Read(./.env)"]}}`)
	insideAndOutside(b, u, "grep -r in 10,000 files, in a project with a hidden file", "none", 7, nil, search...)
}
