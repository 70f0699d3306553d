package policy

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Effect is what a PathRule does to a path and all below it.
type Effect int

// The effects. Between rules of one strength on one path, the later of these wins.
const (
	Writable Effect = iota
	Private         // an empty folder of the sandbox's own stands in its place
	Blank           // a file that reads as the rule's Content
	Hidden
	Readable
	Protected // not writable
)

// Strength settles which of two rules wins.
type Strength int

// The strengths, weakest first.
const (
	Fallback Strength = iota - 1 // a built-in heuristic, which applies only where no other rule opens or hides a path
	Default                      // built in, or implied by a permission rule
	Listed                       // in one of the sandbox's own lists
	Firm                         // gives way only to a Firm rule further down
)

// PathRule gives an effect to an absolute, slash-separated path, or to what a glob matches.
type PathRule struct {
	Rule
	Effect   Effect
	Strength Strength
	Path     string
	Glob     bool
	// Base is the fixed part of the glob that Path is or came from.
	Base string
	// Content is what is left of a Blank file.
	Content string
}

// GlobRule fills in the path of r from a glob, which may turn out to be a plain path.
func GlobRule(r PathRule, glob string) PathRule {
	for strings.HasSuffix(glob, "/**") {
		glob = strings.TrimSuffix(glob, "/**")
	}
	base, rest := doublestar.SplitPattern(glob + "/x")
	if r.Path = path.Clean("/" + base); rest != "x" {
		r.Path, r.Glob, r.Base = glob, true, r.Path
	}
	return r
}

// Files is a set of path rules. The zero value makes everything read-only.
type Files struct {
	all   []PathRule
	plain map[string][]PathRule
	globs []PathRule
}

// Add adds rules.
func (f *Files) Add(rules ...PathRule) {
	if f.plain == nil {
		f.plain = make(map[string][]PathRule, len(rules))
	}
	f.all = append(f.all, rules...)
	for _, r := range rules {
		if r.Glob {
			f.globs = append(f.globs, r)
		} else {
			f.plain[r.Path] = append(f.plain[r.Path], r)
		}
	}
}

// Rules lists what was added.
func (f *Files) Rules() []PathRule { return f.all }

// Access is what a sandbox may do with one path.
type Access struct {
	// Effect is Readable for a path that is merely read-only, and Protected for one that a rule keeps so.
	Effect Effect
	By     PathRule // zero when no rule applies
}

// Visible reports whether the host's content can be read.
func (a Access) Visible() bool {
	return a.Effect == Writable || a.Effect == Readable || a.Effect == Protected
}

// At judges a clean path that passes through no symbolic link. The deepest rule
// decides reading, and a listed protection beats every leave to write.
func (f *Files) At(target string) Access {
	read, write := PathRule{Effect: Readable}, PathRule{Effect: Readable}
	root := "" // of the writable tree, for telling what would later run
	for end := 0; end >= 0; end = nextEnd(target, end) {
		at := target[:max(end, 1)]
		sight, change := f.strongestAt(at)
		if sight != nil && sight.changesSightOf(read) {
			read = *sight
		}
		if change == nil || !change.changesWritingOf(write) {
			continue
		}
		switch {
		case change.Effect == Protected:
		case change.Base == "" && (change.Strength > Default || write.Effect != Writable):
			root = at
		case write.Effect != Writable:
			root = change.Base
		default:
			continue // already writable, and too weak to lift a protection
		}
		write = *change
	}
	switch {
	case read.Effect != Readable && read.Effect != Writable:
		return Access{read.Effect, read}
	case write.Effect == Writable && write.Strength != Firm && RunsLater(strings.TrimPrefix(target[len(root):], "/")):
		return Access{Protected, RunsLaterRule(target)}
	}
	return Access{write.Effect, write}
}

// RunsLaterRule protects a path that a program outside the fence would act on.
func RunsLaterRule(path string) PathRule {
	return BuiltIn(Protected, "what would later run outside the sandbox", path)
}

// BuiltIn is one of Paddock's own rules. what names the kind of thing that it covers.
func BuiltIn(effect Effect, what, path string) PathRule {
	return PathRule{Rule: Rule{Text: what, Source: Source{Scope: Paddock}}, Effect: effect, Path: path}
}

// Grant is a built-in rule that opens path even inside Paddock's own hidden directories.
func Grant(effect Effect, what, path string) PathRule {
	rule := BuiltIn(effect, what, path)
	rule.Strength = Firm
	return rule
}

func nextEnd(target string, end int) int {
	if end+1 >= len(target) {
		return -1
	}
	if i := strings.IndexByte(target[end+1:], '/'); i >= 0 {
		return end + 1 + i
	}
	return len(target)
}

// strongestAt returns the winners for reading and for writing among the rules on exactly this path.
func (f *Files) strongestAt(at string) (sight, change *PathRule) {
	consider := func(r *PathRule) {
		// A glob that lets many files be written is no reason to show the secrets among them.
		if r.Effect != Protected && (r.Effect != Writable || r.Base == "") && r.beats(sight) {
			sight = r
		}
		if (r.Effect == Protected || r.Effect == Writable) && r.beats(change) {
			change = r
		}
	}
	plain := f.plain[at]
	for i := range plain {
		consider(&plain[i])
	}
	for i := range f.globs {
		if strings.HasPrefix(at, f.globs[i].Base) && doublestar.MatchUnvalidated(f.globs[i].Path, at) {
			consider(&f.globs[i])
		}
	}
	return sight, change
}

func (r *PathRule) beats(other *PathRule) bool {
	switch {
	case other == nil:
		return true
	case r.Strength != other.Strength:
		return r.Strength > other.Strength
	case r.Strength != Listed && (r.Effect == Readable) != (other.Effect == Readable):
		return other.Effect == Readable // only allowRead undoes its own twin
	}
	return r.Effect > other.Effect
}

func (r *PathRule) changesSightOf(above PathRule) bool {
	switch hides := r.Effect != Readable && r.Effect != Writable; {
	case r.Strength == Fallback:
		isImplicit := above.Path == "" || above.Source.Scope == Paddock && above.Strength == Default
		return above.Strength == Fallback || above.Effect == Readable && isImplicit
	case above.Effect == Readable || above.Effect == Writable:
		return true
	case hides && r.Content == "":
		return r.Effect == Private || above.Effect != Private && r.Strength > above.Strength
	case above.Strength == Listed && r.Effect == Writable:
		return true // a project in a hidden folder
	}
	return r.Strength >= above.Strength
}

func (r *PathRule) changesWritingOf(above PathRule) bool {
	switch {
	case above.Effect != Protected:
		return true
	case r.Effect == Protected:
		return r.Strength > above.Strength
	}
	return r.Strength == Firm || above.Strength == Default && r.Base == ""
}

// Read is the decision on reading.
func (a Access) Read() Decision {
	switch {
	case a.Visible():
		return Decision{Verdict: Allow, Reason: "no rule hides it"}
	case a.Effect == Private:
		return Decision{Verdict: Deny, Rule: a.By.Rule, Reason: "the sandbox has its own, empty " + a.By.Path, Mend: listIn("allowRead")}
	}
	if a.By.Path == "/dev" {
		return a.refusal("hides", "allowWrite") // a device opens for both reading and writing, or not at all
	}
	return a.refusal("hides", "allowRead")
}

// Write is the decision on writing.
func (a Access) Write() Decision {
	switch {
	case !a.Visible():
		return a.Read()
	case a.Effect == Readable:
		return Decision{Verdict: Deny, Reason: "it is outside the writable folders", Mend: listIn("allowWrite")}
	case a.Effect == Protected:
		return a.refusal("protects", "allowWrite")
	case a.By.Source.Scope == Paddock:
		return Decision{Verdict: Allow, Rule: a.By.Rule, Reason: "it is in " + a.By.Text}
	}
	return Decision{Verdict: Allow, Rule: a.By.Rule}
}

// NoSettingFix is the Mend of a refusal that no setting can lift.
const NoSettingFix = "no setting opens it: do this outside the sandbox"

func (a Access) refusal(verb, list string) Decision {
	d := Decision{Verdict: Deny, Rule: a.By.Rule, Mend: "to allow it: remove that rule"}
	if a.By.Source.Scope == Paddock {
		d.Reason, d.Mend = "Paddock "+verb+" "+a.By.Text, listIn(list)
		if a.By.Strength == Firm {
			d.Mend = NoSettingFix
		}
	}
	return d
}

func listIn(list string) string {
	return "to allow it: add the path to sandbox.filesystem." + list + " in your settings.json"
}
