package credentials

import (
	"net/url"
	"slices"
	"strings"
)

// FilterNpmrc returns the lines of an .npmrc that contain no credential, so that npm still uses the user's registry.
// It also keeps a credential that only references a variable for which getenv returns a value.
func FilterNpmrc(text string, getenv func(string) string) string {
	var public strings.Builder
	// npm ends a line at either character.
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		key, value, isSetting := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		// A NUL marks a line that PowerShell wrote as UTF-16, where a credential would go unrecognised.
		if !isSetting || key == "" || strings.ContainsRune(line, 0) || key[0] == ';' || key[0] == '#' {
			continue
		}
		bare := strings.Trim(value, `"'`)
		variable, isReference := strings.CutPrefix(bare, "${")
		name := strings.ToLower(key[strings.LastIndexByte(key, ':')+1:]) // a scope may be called @auth0
		switch {
		case isReference && getenv(strings.TrimRight(variable, "?}")) != "":
		case key[0] == '/' || slices.ContainsFunc([]string{"auth", "password", "token", "secret", "key", "otp"}, func(word string) bool { return strings.Contains(name, word) }):
			continue
		case strings.Contains(value, "@"):
			registry, err := url.Parse(bare)
			if err != nil || name != "registry" || registry.Host == "" {
				continue
			}
			registry.User = nil
			value = registry.String()
		}
		public.WriteString(key + "=" + value + "\n")
	}
	return public.String()
}
