package sandbox

import (
	"slices"
	"testing"

	"paddock/engine/policy"
)

func FuzzStderrParser(f *testing.F) {
	f.Add("Error: EROFS: read-only file system, open '/etc/a b'\nsh: 1: cannot create /usr/c: Read-only file system\n", 20)
	f.Add("OSError: [Errno 30] Read-only file system: '/opt/x'\n\xff'", 3)
	f.Fuzz(func(t *testing.T, text string, cut int) {
		if len(text) > 4<<10 {
			return
		}
		parse := func(chunks ...string) (reported []string) {
			parser := NewStderrParser("/", (&policy.Files{}).At, func(path string, _ policy.Decision) { reported = append(reported, path) })
			for _, chunk := range chunks {
				_, _ = parser.Write([]byte(chunk))
			}
			return slices.Sorted(slices.Values(reported))
		}
		cut = min(max(cut, 0), len(text))
		if whole, split := parse(text), parse(text[:cut], text[cut:]); !slices.Equal(whole, split) {
			t.Errorf("whole: %q; in two writes: %q", whole, split)
		}
	})
}
