package config

import (
	"strings"
	"testing"
)

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"{\n  // note\n}":                             "line 2: invalid character '/'",
		"{\n  \"quiet\": true,\n}":                    "no trailing comma",
		"{\n\n\"retention\":{\"historyDays\":\"3\"}}": "line 3: retention.historyDays cannot be this string: write a whole number",
		`{"hideHom": true}`:                           `there is no key "hideHom"`,
		`{} {}`:                                       "text after the closing brace",
		`{"pathGrants": [{"path": ""}]}`:              "absolute path",
		`{"version": 2, "later": 1}`:                  "upgrade Paddock",
		"{\"keepEnv\":[\"caf\xe9\"]}":                 "save it as UTF-8",
	} {
		if _, err := Parse("f", []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
	if c, err := Parse("f", []byte("\ufeff{\r\n\"hideHome\": true}\r\n")); err != nil || !c.HideHome {
		t.Errorf("with a BOM and CRLF: %+v, %v", c, err)
	}
}
