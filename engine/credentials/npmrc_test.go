package credentials

import "testing"

func TestAPublicNpmrcKeepsEachRegistryAndNoCredential(t *testing.T) {
	getenv := func(name string) string { return map[string]string{"SET": "x"}[name] }
	for line, want := range map[string]string{
		"\ufeffregistry = https://a.test/\r":  "registry=https://a.test/\n",
		`registry="https://me:pw@a.test/npm"`: "registry=https://a.test/npm\n",
		"@auth0:registry=https://a.test/@x/":  "@auth0:registry=https://a.test/@x/\n",
		"//a.test/:_authToken=${SET}":         "//a.test/:_authToken=${SET}\n",
		"//a.test/:_authToken=${SET?}":        "//a.test/:_authToken=${SET?}\n",
		"//a.test/:_authToken=${UNSET}":       "",
		"//a.test/:_authToken=${SET}secret":   "",
		"//a.test/:username=me":               "",
		"_auth=c2VjcmV0OnB3==":                "",
		"proxy=http://me:pw@proxy.test":       "",
		"registry=me:pw@a.test":               "",
		"fund=false\r//a.test/:_authToken=x":  "fund=false\n",
		"_\x00a\x00u\x00t\x00h\x00=\x00x\x00": "",
		"; old=secret":                        "",
	} {
		if got := FilterNpmrc(line+"\n", getenv); got != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}
