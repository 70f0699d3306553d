package plan

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignoreFile is a .gitignore, with those of the folders above it.
type ignoreFile struct {
	above *ignoreFile
	dir   string
	text  string
}

// ignores reports whether git ignores a folder. A pattern that it cannot read ignores nothing.
func (f *ignoreFile) ignores(folder string) bool {
	for ; f != nil; f = f.above {
		relative := strings.TrimPrefix(folder[len(f.dir):], "/")
		name := relative[strings.LastIndexByte(relative, '/')+1:]
		for _, line := range slices.Backward(strings.Split(strings.TrimPrefix(f.text, "\ufeff"), "\n")) {
			pattern, negated := strings.CutPrefix(strings.TrimSuffix(strings.TrimRight(line, " \r"), "/"), "!")
			subject := name
			if strings.Contains(pattern, "/") {
				subject, pattern = relative, strings.TrimPrefix(pattern, "/")
			}
			if strings.HasSuffix(pattern, "/**") {
				pattern += "/*" // what is inside, and not the folder itself
			}
			if pattern == "" || line[0] == '#' {
				continue
			}
			if matched, _ := doublestar.Match(strings.ReplaceAll(pattern, "{", `\{`), subject); matched {
				return !negated
			}
		}
	}
	return false
}
