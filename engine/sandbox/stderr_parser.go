package sandbox

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/policy"
)

// maxReportedPaths bounds the work done for a command that fails on everything.
const maxReportedPaths = 200

// stderrParser finds, in error messages, the paths that the policy refused.
// The kernel does not report a refused access to the supervisor.
type stderrParser struct {
	dir      string
	evaluate func(string) policy.Access
	report   func(string, policy.Decision)
	partial  []byte
	seen     map[string]bool
	// ignoresWrites is set where the broker reports them.
	ignoresWrites bool
}

// NewStderrParser returns a writer for the output of a command that runs in dir.
// It calls report once for each path that an error message names and evaluate refuses.
func NewStderrParser(dir string, evaluate func(string) policy.Access, report func(string, policy.Decision)) io.Writer {
	return &stderrParser{dir: dir, evaluate: evaluate, report: report, seen: map[string]bool{}}
}

// NewReadErrorParser is NewStderrParser for a sandbox that has the broker: it reports only hidden paths.
func NewReadErrorParser(dir string, evaluate func(string) policy.Access, report func(string, policy.Decision)) io.Writer {
	return &stderrParser{dir: dir, evaluate: evaluate, report: report, seen: map[string]bool{}, ignoresWrites: true}
}

func (c *stderrParser) Write(p []byte) (int, error) {
	if len(c.seen) < maxReportedPaths {
		text := slices.Concat(c.partial, p)
		end := bytes.LastIndexByte(text, '\n') + 1
		c.parseLines(text[:end])
		c.partial = append(c.partial[:0], text[max(end, len(text)-4<<10):]...)
	}
	return len(p), nil
}

func (c *stderrParser) parseLines(text []byte) {
	for _, marker := range [...]struct {
		text    string
		writing bool
	}{
		{"ead-only file system", true}, {"esource busy", true}, {"peration not permitted", true},
		{"ermission denied", false}, {"o such file", false}, {"irectory nonexistent", false},
	} {
		if marker.writing && c.ignoresWrites {
			continue
		}
		for rest := text; len(c.seen) < maxReportedPaths; {
			at := bytes.Index(rest, []byte(marker.text))
			if at < 0 {
				break
			}
			start, end := bytes.LastIndexByte(rest[:at], '\n')+1, at+bytes.IndexByte(rest[at:], '\n')
			c.parseLine(string(rest[max(start, at-4<<10):min(end, at+4<<10)]), marker.writing)
			rest = rest[end:]
		}
	}
}

// parseLine takes the last path on the line that fits, since the first is often the program's own.
func (c *stderrParser) parseLine(line string, writing bool) {
	var found string
	var decision policy.Decision
	for _, word := range FindPaths(line) {
		path := paths.AbsFrom(c.dir, word)
		access := c.evaluate(path)
		_, err := os.Lstat(path)
		switch {
		case access.Effect == policy.Private && err != nil:
		case !access.Visible() && (err == nil || writing || !strings.Contains(line, "o such file")):
			found, decision = path, access.Read()
		case writing && access.Visible() && access.Effect != policy.Writable:
			found, decision = path, access.Write()
		}
	}
	if found != "" && !c.seen[found] {
		c.seen[found] = true
		c.report(found, decision)
	}
}

// FindPaths picks out of a message or a command the words that may be paths.
func FindPaths(text string) (found []string) {
	add := func(word string) {
		if word = strings.TrimRight(word, ":,."); filepath.IsLocal(word) && strings.ContainsAny(word, "./") || strings.HasPrefix(word, "/") || strings.HasPrefix(word, "../") {
			found = append(found, word)
		}
	}
	for i, part := range strings.Split(strings.NewReplacer("‘", "'", "’", "'", `"`, "'", "`", "'").Replace(text), "'") {
		for word := range strings.FieldsFuncSeq(part, func(r rune) bool { return strings.ContainsRune(" \t\n<>|;()=", r) }) {
			add(word)
		}
		if quoted := i%2 == 1; quoted && (strings.Contains(part, " ") || !strings.ContainsAny(part, "./")) {
			found = append(found, part)
		}
	}
	return found
}
