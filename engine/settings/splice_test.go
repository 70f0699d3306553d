package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

func allowed(t interface{ Fatal(...any) }, before string) string {
	after, err := apply("settings.json", []byte(before), func(d *Document) error { return d.Append(KeyAllowedDomains, "new.test") })
	if err != nil {
		t.Fatal(err)
	}
	return string(after)
}

func TestAnAllowIsLaidOutLikeTheRestOfTheFile(t *testing.T) {
	const fresh = "{\n  \"sandbox\": {\n    \"network\": {\n      \"allowedDomains\": [\n        \"new.test\"\n      ]\n    }\n  }\n}"
	for name, c := range map[string]struct{ before, after string }{
		"no file":   {"", fresh + "\n"},
		"empty":     {"{}", fresh},
		"BOM":       {"\ufeff{}\n", "\ufeff" + fresh + "\n"},
		"compact":   {`{"a":1}`, `{"a":1,"sandbox":{"network":{"allowedDomains":["new.test"]}}}`},
		"one line":  {`{"sandbox": {"network": {"allowedDomains": ["a"]}}}`, `{"sandbox": {"network": {"allowedDomains": ["a", "new.test"]}}}`},
		"already":   {`{"sandbox":{"network":{"allowedDomains":["n\u0065w.test"]}}}`, `{"sandbox":{"network":{"allowedDomains":["n\u0065w.test"]}}}`},
		"duplicate": {`{"sandbox":{},"sandbox":{"network":{}}}`, `{"sandbox":{},"sandbox":{"network":{"allowedDomains":["new.test"]}}}`},
		"tabs and CRLF": {
			"{\r\n\t\"sandbox\": {\r\n\t\t\"network\": {}\r\n\t}\r\n}\r\n",
			"{\r\n\t\"sandbox\": {\r\n\t\t\"network\": {\r\n\t\t\t\"allowedDomains\": [\r\n\t\t\t\t\"new.test\"\r\n\t\t\t]\r\n\t\t}\r\n\t}\r\n}\r\n",
		},
	} {
		if got := allowed(t, c.before); got != c.after {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.after)
		}
	}
}

func TestInvalidFilesAreNamedWithTheirPlace(t *testing.T) {
	for content, want := range map[string]string{
		"{\n  \"a\": 1,\n}":              "f:2:9: a trailing comma",
		"{\n  // note\n}":                "f:2:3: comments",
		"{\"a\": ":                       "f:1:6: the file ends",
		"{\u201ca\u201d: 1}":             "f:1:2: '\u201c' (U+201C)",
		"{\"\ud55c\":\u00a01}":           "f:1:6: '\\u00a0' (U+00A0)",
		"{\"a\": \U0001f600}":            "f:1:7: '\U0001f600' (U+1F600)",
		"\xff\xfe{\x00}\x00":             "save it as UTF-8",
		"{\"sandbox\":{\"a\":\"\xe9\"}}": "f:1:18: this is not UTF-8",
		"[]":                             "one JSON object",
		`{"cleanupPeriodDays": 0}`:       "f:1:23: cleanupPeriodDays must be a whole number of days",
		`{"permissions":{"allow":null}}`: "permissions.allow must be a list, not null",
		`{"sandbox":{"enabled":"true"}}`: `sandbox.enabled must be true or false, not "true"`,
		`{"sandbox":{"network":{"deniedDomains":["a",1]}}}`: "f:1:45: sandbox.network.deniedDomains must be a list of strings",
		strings.Repeat(`{"a":`, 1_000_000):                  "more than 200 levels",
		strings.Repeat(" ", MaxSize+1):                      "larger than 16 MB",
	} {
		if _, err := Parse("f", []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
}

func TestAnEditNeverVoidsTheFile(t *testing.T) {
	for _, value := range []any{0, nil, "30"} {
		if _, err := apply("f", nil, func(d *Document) error { return d.Set(KeyCleanupDays, value) }); err == nil {
			t.Errorf("%v was written", value)
		}
	}
	if _, err := apply("f", nil, func(d *Document) error { return d.Set(KeyCleanupDays, 30) }); err != nil {
		t.Error(err)
	}
}

// checkAllow holds for any valid file: the host is added, nothing else changes
// its meaning, and the old text is the new with one stretch cut out.
func checkAllow(t interface{ Fatal(...any) }, before string) string {
	after := allowed(t, before)
	decode := func(text string) map[string]any {
		value := map[string]any{}
		decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, byteOrderMark)))
		decoder.UseNumber()
		_ = decoder.Decode(&value)
		return value
	}
	want := decode(before)
	at := want
	for _, name := range []string{"sandbox", "network"} {
		if at[name] == nil {
			at[name] = map[string]any{}
		}
		at = at[name].(map[string]any)
	}
	list, _ := at["allowedDomains"].([]any)
	if after != before {
		at["allowedDomains"] = append(list, "new.test")
	}
	if !reflect.DeepEqual(decode(after), want) {
		t.Fatal("the meaning changed:\n", before, "\n", after)
	}
	head := 0
	for head < len(before) && before[head] == after[head] {
		head++
	}
	// Only the blank inside of an empty object or list may be respaced.
	if !strings.HasSuffix(after, strings.TrimLeft(before[head:], whitespace)) {
		t.Fatal("other bytes changed:\n", before, "\n", after)
	}
	return after
}

func TestAnAllowChangesNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		space := func() string { return rapid.SampledFrom([]string{"", " ", "\n  ", "\r\n\t"}).Draw(t, "space") }
		wrap := func(open, inner, end string) string {
			var parts []string
			for range rapid.IntRange(0, 2).Draw(t, "others") {
				other := JSON(rapid.String().Draw(t, "text"))
				if open == "{" {
					other = `"x":` + space() + other
				}
				parts = append(parts, space()+other+space())
			}
			if inner != "" && rapid.Bool().Draw(t, "present") {
				parts = append(parts, space()+inner+space())
			}
			return open + strings.Join(rapid.Permutation(parts).Draw(t, "order"), ",") + space() + end
		}
		checkAllow(t, wrap("{", `"sandbox":`+wrap("{", `"network":`+wrap("{", `"allowedDomains":`+wrap("[", "", "]"), "}"), "}"), "}"))
	})
}

func FuzzAllow(f *testing.F) {
	for _, seed := range []string{"", "{}", `{"sandbox":{"network":{"allowedDomains":["a"]}}}`, "{\r\n\t\"a\": [1e999, {}]\r\n}", "{,", "\ufeff "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := Parse("f", []byte(content)); err == nil {
			checkAllow(t, content)
		}
	})
}

// The samples are other people's files, and are tested where they are at hand.
func TestRealFilesTakeAnAllowAndStillFitTheSchema(t *testing.T) {
	samples, _ := filepath.Glob("/mnt/samples/settings/*")
	checkAllow(t, `{"$schema": "x", "env": {"A": "<b>"}}`)
	if len(samples) == 0 {
		return
	}
	compiler := jsonschema.NewCompiler()
	schema, err := compiler.Compile("/mnt/samples/settings.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	fits := func(text []byte) error {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		return errors.Join(err, schema.Validate(value))
	}
	for _, sample := range samples {
		before, _ := os.ReadFile(sample)
		if _, err := Parse(sample, before); err != nil {
			if fits(before) == nil {
				t.Errorf("a file that fits the schema was refused: %v", err)
			}
			t.Logf("refused: %v", err)
			continue
		}
		if err := fits([]byte(checkAllow(t, string(before)))); err != nil && fits(before) == nil {
			t.Errorf("%s: %v", sample, err)
		} else if err != nil {
			t.Logf("%s did not fit the schema to begin with", sample)
		}
	}
}
