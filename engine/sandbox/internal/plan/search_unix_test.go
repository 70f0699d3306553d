//go:build unix

package plan

import (
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"paddock/app/e2e/testbed"
)

func TestASavedSearchListsOnlyWhatChangedAndMissesNothing(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	for _, name := range strings.Fields("a/b/c/f a/b/.envrc ignored/.envrc d/1/f d/2/f d/3/f d/4/f d/5/f d/6/f d/7/f d/8/f d/9/f") {
		u.Write(name, "")
	}
	u.Write(".gitignore", "ignored/\n")
	time.Sleep(settleTime + 100*time.Millisecond)
	find := func(wantListed int64, want ...string) {
		t.Helper()
		var listed atomic.Int64
		tree := &search{root: u.Project, skipIgnored: true, sort: func(_ string, entries []fs.DirEntry) ([]string, []string) {
			listed.Add(1)
			return sortProtected(entries, true)
		}}
		found, err := (&index{dir: u.Dirs.Cache}).find(tree)
		testbed.Must(t, err)
		slices.Sort(found)
		if got := strings.ReplaceAll(strings.Join(found, " "), u.Project+"/", ""); got != strings.Join(want, " ") || listed.Load() != wantListed {
			t.Errorf("found %s by listing %d folders; want %v and %d", got, listed.Load(), want, wantListed)
		}
	}
	find(14, "a/b/.envrc")
	find(0, "a/b/.envrc")
	before, _ := os.Stat(u.Path("d/5"))
	u.Write("d/5/.mcp.json", "")
	testbed.Must(t, os.Chtimes(u.Path("d/5"), time.Time{}, before.ModTime()))
	find(1, "a/b/.envrc", "d/5/.mcp.json")
	u.Write(".gitignore", "/a\n")
	find(12, "d/5/.mcp.json", "ignored/.envrc")
}

func FuzzIndex(f *testing.F) {
	f.Add(encodeIndex([]string{"/p/.git"}, &folder{stamp: 7, ignore: "a\n", found: []string{".git"}, children: []*folder{{name: "b", stamp: 1 << 60}}})[4:])
	f.Add([]byte{0, 0, 0, 0, 0, 9, 200})
	decode := func(data []byte) ([]string, *folder) {
		saved := openIndex(data)
		return saved.texts(), saved.tree()
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		data := append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(body)), body...)
		if found, top := decode(data); top != nil {
			if foundAgain, again := decode(encodeIndex(found, top)); !slices.Equal(found, foundAgain) || !reflect.DeepEqual(top, again) {
				t.Error("an index changed on being saved again")
			}
		}
		if _, top := decode(data[:len(data)-1]); top != nil && len(body) > 4 {
			t.Error("a torn index was believed")
		}
	})
}

func TestOnlyWhatGitIgnoresIsSkipped(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	folders := []string{"a", "b", "a/b", "a/a", "a/b/a", "b/{a}", "b/ab"}
	for _, folder := range folders {
		u.Write(folder+"/f", "")
	}
	u.OK("git", "init", "-q")
	rapid.Check(t, func(r *rapid.T) {
		line := rapid.StringMatching(`[!#]?/?(a|b|\*|\*\*|a\*|\?|\{a\}|\[ab\])(/(a|b|\*|\*\*))?/? ?\r?`)
		text := strings.Join(rapid.SliceOfN(line, 1, 4).Draw(r, "lines"), "\n")
		u.Write(".gitignore", text)
		byGit := strings.Fields(u.Run("git", append([]string{"check-ignore"}, folders...)...).Stdout)
		for _, folder := range folders {
			if (&ignoreFile{dir: u.Project, text: text}).ignores(u.Path(folder)) && !slices.Contains(byGit, folder) {
				r.Fatalf("%s is skipped, and git does not ignore it", folder)
			}
		}
	})
}
