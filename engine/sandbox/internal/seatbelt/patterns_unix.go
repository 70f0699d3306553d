//go:build unix

package seatbelt

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox/internal/plan"
)

// namesPerPattern keeps a pattern, with the path that precedes it, below maxParameterLength.
const namesPerPattern = 6

// addNamePatterns denies writes to the protected names at any depth in root, whether or not they exist yet.
func (s *Profile) addNamePatterns(root string) {
	prefix := "^" + regexp.QuoteMeta(strings.TrimSuffix(root, "/")) + "/(.*/)?"
	s.addNameRules(prefix, "(/|$)")
	// A dependency's own files are not protected, and each of Claude Code's worktrees is a project of its own.
	s.addRule("allow", "file-write*", "(regex _)", prefix+"node_modules/")
	s.addNameRules(prefix, "/(.*/)?node_modules/")
	s.addRule("allow", "file-write*", "(regex _)", prefix+`\.claude/worktrees(/|$)`)
	s.addNameRules(prefix+`\.claude/worktrees/(.*/)?`, "(/|$)")
	gitDir := prefix + buildAlternation([]string{".git"})
	if strings.HasSuffix(root, "/.git") {
		gitDir = "^" + regexp.QuoteMeta(root)
	}
	controls := buildAlternation(policy.GitControls()) + "(/|$)"
	s.addRule("deny", "file-write*", "(regex _)", gitDir+"/((modules|worktrees)/[^/]+/)*"+controls)
	s.addRule("deny", "file-write-create file-write-unlink", "(regex _)", gitDir+"$")
}

func (s *Profile) addNameRules(prefix, suffix string) {
	for names := range slices.Chunk(slices.Concat(policy.ProtectedNames(), policy.ProtectedSubpaths()), namesPerPattern) {
		s.addRule("deny", "file-write*", "(regex _)", prefix+buildAlternation(names)+suffix)
	}
}

// buildAlternation matches any of names in either case, since APFS ignores case and Seatbelt's patterns do not.
func buildAlternation(names []string) string {
	var pattern strings.Builder
	for _, c := range strings.ReplaceAll(strings.Join(names, "|"), ".", `\.`) {
		if unicode.IsLetter(c) {
			pattern.WriteString("[" + string(c) + string(unicode.ToUpper(c)) + "]")
		} else {
			pattern.WriteRune(c)
		}
	}
	return "(" + pattern.String() + ")"
}

// protectsNames reports whether the policy protects names directly in the directory of a writable region.
func protectsNames(p *plan.Plan, r *plan.Region) bool {
	return r.IsDir() && r.Rule.Strength != policy.Firm && p.At(r.Path+"/.envrc").Effect == policy.Protected
}

// addGlobPatterns denies writes to what a protecting glob will match later. Its existing matches are regions.
func (s *Profile) addGlobPatterns(p *plan.Plan, r *plan.Region) {
	for _, rule := range p.Rules() {
		isRelevant := rule.Glob && rule.Effect == policy.Protected && (paths.Within(rule.Base, r.Path) || paths.Within(r.Path, rule.Base))
		// A weaker glob yields to rules that no single pattern expresses.
		if isRelevant && rule.Strength > policy.Default && r.Rule.Strength != policy.Firm {
			s.addRule("deny", "file-write*", "(regex _)", convertGlob(rule.Path))
		}
	}
}

// convertGlob returns a regular expression for the paths that a valid doublestar glob matches, and all below them.
func convertGlob(glob string) string {
	var pattern strings.Builder
	braceDepth := 0
	for rest := glob; rest != ""; {
		length := 1
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "/**/"):
			pattern.WriteString("(/.*)?")
			length = 3
		case c == '*':
			pattern.WriteString("[^/]*")
		case c == '?':
			pattern.WriteString("[^/]")
		case c == '\\' && len(rest) > 1:
			pattern.WriteString(regexp.QuoteMeta(rest[1:2]))
			length = 2
		case c == '[' && strings.Contains(rest, "]"):
			length = strings.IndexByte(rest, ']') + 1
			pattern.WriteString(strings.Replace(rest[:length], "[!", "[^", 1))
		case c == '{':
			pattern.WriteString("(")
			braceDepth++
		case c == '}' && braceDepth > 0:
			pattern.WriteString(")")
			braceDepth--
		case c == ',' && braceDepth > 0:
			pattern.WriteString("|")
		default:
			pattern.WriteString(regexp.QuoteMeta(rest[:1]))
		}
		rest = rest[length:]
	}
	return "^" + pattern.String() + "(/|$)"
}
