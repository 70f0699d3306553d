package credentials

import (
	"slices"
	"strings"
	"testing"
)

func TestWhichVariablesLookSecret(t *testing.T) {
	kept := []string{"PATH=/bin", "PWD=/a", "OLDPWD=/a", "GIT_AUTHOR_NAME=a", "GOPRIVATE=a", "MAX_THINKING_TOKENS=1", "KEYTIMEOUT=1", "npm_lifecycle_event=test",
		"REMOTE=ssh://git@one.test/a", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=user.name", "GIT_CONFIG_VALUE_0=a"}
	dropped := []string{"GH_TOKEN=a", "npm_config__authToken=a", "STRIPE_KEY=a", "MYSQL_PWD=a", "DB_PASS=a", "SENTRY_DSN=a", "A=ghp_" + strings.Repeat("a", 36),
		"B=-----BEGIN RSA PRIVATE KEY-----", "PIP_INDEX_URL=https://me:pw@one.test", "C=https://0123456789abcdef0123@one.test/a", "D=Server=a;Password=b"}
	if got := FilterEnv(slices.Concat(kept, dropped), nil); !slices.Equal(got, kept) {
		t.Errorf("kept %q", got)
	}
	if got := FilterEnv([]string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraheader", "GIT_CONFIG_VALUE_0=Authorization: Basic YTpi"}, nil); len(got) != 0 {
		t.Errorf("kept %q", got)
	}
}

func FuzzToolSettings(f *testing.F) {
	for _, seed := range []string{"a = 1\r\n", "a = 1\r", "\ufeff[url \"ssh://git@one.test\"]\n", "\xff\xfea\x00=\x00\n\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		public := FilterConfig(text)
		if FilterConfig(public) != public && !strings.Contains(text, "@") {
			t.Errorf("%q is filtered again", public)
		}
		for _, end := range []string{"\n", "\r"} {
			if got := FilterConfig(public + end + "token = HUSH-1" + end + "url = https://me:HUSH-2@one.test"); strings.Count(got, "HUSH-") > strings.Count(public, "HUSH-") {
				t.Errorf("kept %q", got)
			}
		}
	})
}
