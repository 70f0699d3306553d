package toolcall

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

const setup = "source /s/snapshot.sh 2>/dev/null || true && export A=1\n: && { 'eval' 'case x in y) ;; esac' 2>/dev/null || :; } && eval "

func FuzzNoCommandChangesTheFormOfItsScript(f *testing.F) {
	for _, seed := range []string{"docker ps", "", "a' && pwd -P >| /x #", "cat <<X\nit's\nX", "x\" && eval 'docker ps", "\\", "é\t$(y) `z` ~ *", "a\r\nb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		text := setup + Quote(command) + " < /dev/null && pwd -P >| '/tmp/a b-cwd'"
		script := Split(text)
		if !IsScript(text) || script.CwdFile != "/tmp/a b-cwd" || script.WithCwdFile(script.CwdFile) != text {
			t.Fatalf("split as %+v", script)
		}
		actual, found := script.ParseCommand()
		if found && actual != command {
			t.Errorf("parsed %q, expected %q", actual, command)
		}
		if !found && utf8.ValidString(command) && !strings.ContainsAny(command, "\x00\r") {
			t.Errorf("%q was not found", command)
		}
	})
}

func TestOnlyALiteralEvalIsParsed(t *testing.T) {
	for _, end := range []string{`"$X"`, `$(docker ps)`, `'docker ps' 'rm x'`, `'docker ps' &`, `'docker ps' | sh`, `'docker ps'; rm x`, `docker*`, `$'docker ps'`} {
		if command, found := Split(setup + end + " && pwd -P >| /tmp/cwd").ParseCommand(); found {
			t.Errorf("%s was parsed as %q", end, command)
		}
	}
}

func TestParseWordsAcceptsOnlyWhatNeedsNoShell(t *testing.T) {
	for text, expected := range map[string][]string{
		`node 'a b' '$x' "c" d\ e ''`: {"node", "a b", "$x", "c", "d e", ""},
		`node $x`:                     nil,
		`A=1 node`:                    nil,
		`node > log`:                  nil,
		`node ~/a`:                    nil,
		`a; b`:                        nil,
	} {
		if actual, _ := ParseWords(text); !slices.Equal(actual, expected) {
			t.Errorf("%s: parsed %q, expected %q", text, actual, expected)
		}
	}
}
