package credentials

import "strings"

// FilterConfig filters a tool's settings, written as lines of "name = value" or "name: value".
func FilterConfig(text string) string {
	var public strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "\r\n")) {
		if strings.ContainsRune(line, 0) {
			continue // UTF-16, in which a credential would go unrecognised
		}
		line = removeURLCredentials(strings.Replace(line, "\r\n", "\r", 1))
		at := strings.IndexAny(line, "=:")
		if at >= 0 && !strings.Contains(line[:at], "[") {
			name, value := strings.ToLower(line[:at]), strings.Trim(line[at+1:], " \t\r\n\"'")
			plain := value == "" || value == "true" || value == "false" || value[0] == '[' || value[0] == '$'
			if !plain && (isSecretName(name) || strings.Contains(name, "authident") || isSecretValue(value)) {
				continue
			}
		}
		public.WriteString(line)
	}
	return public.String()
}
