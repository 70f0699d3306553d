package runner

import "testing"

func TestTheLogNamesProgramsAndNoArguments(t *testing.T) {
	for line, expected := range map[string]string{
		"cd shop && npm ci": "cd; npm ci",
		"KEY=hunter2 /usr/bin/curl -d body 'https://a.test?q'": "curl",
		"echo hunter2 | docker login --password-stdin":         "echo; docker login",
		"curl a.test/$(cat key) <<X\nbody\nX":                  "curl; cat",
		"git -c http.extraHeader=x push":                       "git",
		`"$TOOL" hunter2`:                                      "",
		"curl 'hunter2":                                        "",
	} {
		if actual := OutlineCommand(line); actual != expected {
			t.Errorf("%q: actual %q, expected %q", line, actual, expected)
		}
	}
	if actual := OutlineArgs([]string{"bash", "-lc", "go build ./... && curl -u me:hunter2 a.test"}); actual != "go build; curl" {
		t.Errorf("actual %q", actual)
	}
}
