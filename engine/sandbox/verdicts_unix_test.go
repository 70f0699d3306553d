//go:build unix

package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"paddock/app/e2e/testbed"
	"paddock/engine/credentials"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox/internal/plan"
	"paddock/engine/sandbox/internal/seatbelt"
)

var oddNames = []string{"a", "b c", `q") (allow default) (x "`, `\*[{`, "é\n_"}

// madeUpTree has folders three deep, each with a file "f" and a file "g.key".
func madeUpTree(t *testing.T) (root string, files []string) {
	root = paths.Real(testbed.NewUser(t).Project)
	var grow func(dir string, depth int)
	grow = func(dir string, depth int) {
		testbed.Must(t, os.MkdirAll(dir, 0o755))
		for _, name := range []string{"f", "g.key"} {
			files = append(files, filepath.Join(dir, name))
			testbed.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("text\n"), 0o644))
		}
		for i := 0; i < 2 && depth < 3; i++ {
			grow(filepath.Join(dir, oddNames[(2*depth+i)%len(oddNames)]), depth+1)
		}
	}
	grow(root, 0)
	return root, files
}

func drawPolicy(t *rapid.T, root string, files []string) *policy.Files {
	all := &policy.Files{}
	for range rapid.IntRange(1, 7).Draw(t, "rules") {
		rule := policy.PathRule{
			Effect:   rapid.SampledFrom([]policy.Effect{policy.Writable, policy.Writable, policy.Hidden, policy.Readable, policy.Protected}).Draw(t, "effect"),
			Strength: policy.Strength(rapid.IntRange(0, 2).Draw(t, "strength")),
			Path:     rapid.SampledFrom(files).Draw(t, "path"),
		}
		switch shape := rapid.SampledFrom([]string{"file", "", "", "/**/*.key", "/*/f"}).Draw(t, "shape"); shape {
		case "file":
		case "":
			rule.Path = filepath.Dir(rule.Path)
		default:
			rule = policy.GlobRule(rule, plan.EscapeGlob(filepath.Dir(rule.Path))+shape)
		}
		all.Add(rule)
	}
	all.Add(policy.PathRule{Effect: policy.Writable, Path: filepath.Join(root, "missing")})
	return all
}

func verdicts(all *policy.Files, path string) string {
	access := all.At(path)
	return fmt.Sprint(access.Read().Verdict, " ", access.Write().Verdict)
}

func TestTheKernelAgreesWithThePolicy(t *testing.T) {
	root, files := madeUpTree(t)
	const script = `for f; do (read line <"$f") 2>/dev/null && printf allow || printf deny; (: >>"$f") 2>/dev/null && echo " allow" || echo " deny"; done`
	rapid.Check(t, func(r *rapid.T) {
		t.Setenv("PADDOCK_LANDLOCK_ABI", rapid.SampledFrom([]string{"", "0"}).Draw(r, "landlock"))
		all := drawPolicy(r, root, files)
		var output strings.Builder
		command := Command{Args: append([]string{"sh", "-c", script, "sh"}, files...), Dir: "/", Files: all, Stdout: &output}
		if _, err := command.Run(context.Background()); err != nil {
			r.Fatal(err)
		}
		for i, got := range strings.SplitN(output.String(), "\n", len(files)+1)[:len(files)] {
			if want := verdicts(all, files[i]); got != want {
				r.Fatalf("%q: the kernel says %s, the policy %s", files[i], got, want)
			}
		}
	})
}

var pathFilter = regexp.MustCompile(`(?m)^\((allow|deny) ([a-z* -]+) \((subpath|literal|regex) \(param "P(\d+)"\)\)\)$`)

var compiledPatterns = map[string]*regexp.Regexp{}

// compilePattern lets "." match a newline, as it does in POSIX.
func compilePattern(pattern string) *regexp.Regexp {
	if compiledPatterns[pattern] == nil {
		compiledPatterns[pattern] = regexp.MustCompile("(?s)" + pattern)
	}
	return compiledPatterns[pattern]
}

// seatbeltSays evaluates a profile's path rules as Seatbelt is documented to: the last match wins.
func seatbeltSays(s *seatbelt.Profile, operation, path string) string {
	verdict := "deny"
	for _, rule := range pathFilter.FindAllStringSubmatch(s.String(), -1) {
		number, _ := strconv.Atoi(rule[4])
		subject := s.Parameters[number]
		matches := path == subject || rule[3] == "subpath" && paths.Within(path, subject)
		if rule[3] == "regex" {
			matches = compilePattern(subject).MatchString(path)
		}
		if matches && credentials.MatchName(strings.Fields(rule[2]), operation) {
			verdict = rule[1]
		}
	}
	return verdict
}

func TestSeatbeltAgreesWithThePolicyWhateverThePathsHold(t *testing.T) {
	root, files := madeUpTree(t)
	rapid.Check(t, func(r *rapid.T) {
		all := drawPolicy(r, root, files)
		p := buildPlan(t, Command{Dir: "/", Files: all, MachServices: oddNames, Sockets: []string{files[0] + ".sock"}})
		profile := seatbelt.BuildProfile(p, 3128, "/dev/ttys001")
		for _, path := range files {
			got := seatbeltSays(profile, "file-read-data", path) + " " + seatbeltSays(profile, "file-write-data", path)
			if want := verdicts(all, path); got != want {
				r.Fatalf("%q: the profile says %s, the policy %s", path, got, want)
			}
			for dir := filepath.Dir(path); got != "allow allow" && paths.Within(dir, root); dir = filepath.Dir(dir) {
				if seatbeltSays(profile, "file-write-unlink", dir) == "allow" {
					r.Fatalf("%q can be freed by renaming %q", path, dir)
				}
			}
		}
		text := profile.String()
		if strings.Contains(text, root) || strings.Contains(text, "allow default") || strings.Count(text, "(") != strings.Count(text, ")") {
			r.Fatalf("outside text got into the profile:\n%s", text)
		}
	})
}

func TestSeatbeltDeniesProtectedPathsThatDoNotExistYet(t *testing.T) {
	u := testbed.NewUser(t)
	files := DefaultFiles(u.Dirs, u.Project, false)
	files.Add(policy.GlobRule(policy.PathRule{Effect: policy.Protected, Strength: policy.Listed}, u.Project+"/**/*.{lock,pem}"))
	profile := seatbelt.BuildProfile(buildPlan(t, Command{Dir: u.Project, Dirs: u.Dirs, Files: files}), 3128, "")
	if _, err := profile.BuildArgs(); err != nil {
		t.Error(err)
	}
	names := rapid.SampledFrom([]string{"a", "a.lock", ".VSCode", ".envrc", "x.envrc", ".github", "hooks", "node_modules", "opencode.json", ".git/hooks", ".git/config", ".git/index"})
	rapid.Check(t, func(r *rapid.T) {
		path := u.Path("new/" + strings.Join(rapid.SliceOfN(names, 1, 3).Draw(r, "names"), "/"))
		if strings.Contains(path, ".git/index/") {
			return
		}
		if expected := fmt.Sprint(files.At(path).Write().Verdict); seatbeltSays(profile, "file-write-data", path) != expected {
			r.Fatalf("%s: expected %s", path, expected)
		}
	})
}

func TestSeatbeltOpensOnlyTheListedPorts(t *testing.T) {
	p := buildPlan(t, Command{Dir: "/", Loopback: []policy.Destination{{Host: "127.0.0.1", Port: 5432}}})
	open := func() (ports []string) {
		for _, rule := range regexp.MustCompile(`allow network-outbound \(remote ip "(.*)"`).FindAllStringSubmatch(seatbelt.BuildProfile(p, 3128, "").String(), -1) {
			ports = append(ports, rule[1])
		}
		return ports
	}
	if got := open(); !slices.Equal(got, []string{"localhost:3128", "localhost:5432"}) {
		t.Errorf("open: %v", got)
	}
	if p.LocalBinding = true; !slices.Contains(open(), "localhost:*") {
		t.Error("allowLocalBinding opens nothing")
	}
	p.MachServices = []string{strings.Repeat("x", 2000)}
	if _, err := seatbelt.BuildProfile(p, 3128, "").BuildArgs(); err == nil {
		t.Error("a string that would void the profile was accepted")
	}
}

func TestTooManyPathsAreRefused(t *testing.T) {
	u := testbed.NewUser(t)
	for i := range plan.MaxRegions {
		u.Write(fmt.Sprint(i, ".key"), "")
	}
	files := DefaultFiles(u.Dirs, u.Project, false)
	files.Add(policy.GlobRule(policy.PathRule{Rule: policy.Rule{Text: "*.key"}, Effect: policy.Hidden}, u.Project+"/*.key"))
	exit, err := Command{Args: []string{"true"}, Dir: u.Project, Dirs: u.Dirs, Files: files}.Run(t.Context())
	if testbed.Contains(t, fmt.Sprint(err), "over the limit", `"*.key"`); exit.Status != StatusNoSandbox {
		t.Error(exit)
	}
}

func buildPlan(t *testing.T, c Command) *plan.Plan {
	testbed.Must(t, c.setDefaults())
	request := c.buildRequest()
	request.UsesBroker = false
	p, err := plan.New(request)
	testbed.Must(t, err)
	t.Cleanup(p.Close)
	return p
}

func TestEveryFileThatABlankGlobMatchesIsBlank(t *testing.T) {
	u := testbed.NewUser(t)
	u.Write("a.key", "secret")
	u.Write("b.key", "secret")
	files := &policy.Files{}
	files.Add(policy.BuiltIn(policy.Readable, "the project", u.Project))
	readKeys := func() string {
		var output strings.Builder
		_, err := Command{Args: []string{"cat", "a.key", "b.key"}, Dir: u.Project, Dirs: u.Dirs, Files: files, Stdout: &output}.Run(t.Context())
		testbed.Must(t, err)
		return output.String()
	}
	before := readKeys()
	files.Add(policy.GlobRule(policy.PathRule{Effect: policy.Blank, Content: "-"}, u.Project+"/*.key"))
	if after := readKeys(); before != "secretsecret" || after != "--" {
		t.Errorf("%q without the rule, %q with it", before, after)
	}
}
