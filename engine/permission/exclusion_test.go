package permission

import (
	"testing"

	"paddock/engine/policy"
)

func TestOnlyTheExcludedCommandItselfRunsUnconfined(t *testing.T) {
	rules := &Rules{Home: "/home/me", Cwd: "/work", Sandbox: Sandbox{Session: true}}
	rules.Exclude(policy.Rule{Text: "docker *"})
	for line, expected := range map[string]bool{
		"docker":                             true,
		"docker ps -a 2>&1 && docker images": true,
		"CI=1 timeout 5 docker run -v $HOME/a:/a 'x y' >/dev/null": true,
		"docker ps; id":                         false,
		"docker ps | sh":                        false,
		"docker ps > ~/.bashrc":                 false,
		"docker ps $(id)":                       false,
		"docker ps $(('a[$(id)]'))":             false,
		"docker ps ${HOME:'a[$(id)]'}":          false,
		"[[ 'a[$(id)]' -eq 0 ]] && docker ps":   false,
		"let 'a[$(id)]'; docker ps":             false,
		"PATH=. docker ps":                      false,
		"PATH=.; docker ps":                     false,
		"for PATH in .; do docker ps; done":     false,
		"docker ps {PATH}>/dev/null; docker ps": false,
		"docker ps \\\r\nid":                    false,
		"docker ps <<X\n$(id)\nX":               false,
		"./docker ps":                           false,
		"docker() { id; }; docker":              false,
		"":                                      false,
	} {
		_, isExcluded := rules.FindExclusion(line)
		if isExcluded != expected || (rules.Decide(Call{"Bash", line}).Runs == Excluded) != expected {
			t.Errorf("%q: excluded is %v, expected %v", line, isExcluded, expected)
		}
	}
}
