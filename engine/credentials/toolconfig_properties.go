package credentials

import (
	"regexp"
	"strings"
)

var (
	// propertyLine matches a comment, or a logical line: a backslash continues it on the next one.
	propertyLine  = regexp.MustCompile(`[ \t\f]*[#!].*\n?|(?:[^\\\n]|\\(?s:.)?)+\n?|\n`)
	propertyEntry = regexp.MustCompile(`(?s)^((?:[^\\=:\s]|\\.)*)\s*[=:]?\s*(.*)$`)
	continuation  = regexp.MustCompile(`\\\n[ \t\f]*`)
	camelCaseWord = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	proxyProperty = regexp.MustCompile(`^systemProp\.(https?\.(proxy|nonProxy)|socksProxy)`)
)

// FilterProperties returns a Java properties file without credentials, comments and proxy settings.
// A sandbox can reach only Paddock's proxy.
func FilterProperties(text string) string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decodeByteOrderMark(text))
	var filtered strings.Builder
	for _, line := range propertyLine.FindAllString(text, -1) {
		line = strings.TrimLeft(strings.TrimSuffix(continuation.ReplaceAllString(line, ""), "\n"), " \t\f")
		// A NUL marks UTF-16 without a byte order mark, in which a credential would go unrecognised.
		if line == "" || line[0] == '#' || line[0] == '!' || strings.ContainsRune(line, 0) {
			continue
		}
		// java.util.Properties writes each colon with a backslash.
		if unescaped := strings.ReplaceAll(line, `\:`, ":"); removeURLCredentials(unescaped) != unescaped {
			line = removeURLCredentials(unescaped)
		}
		entry := propertyEntry.FindStringSubmatch(line)
		if entry != nil && !proxyProperty.MatchString(entry[1]) && !isSecretProperty(entry[1], strings.TrimSpace(entry[2])) {
			filtered.WriteString(line + "\n")
		}
	}
	return filtered.String()
}

// isSecretProperty evaluates a Java property, whose name may be in camel case.
func isSecretProperty(name, value string) bool {
	if value == "" || strings.EqualFold(value, "true") || strings.EqualFold(value, "false") || variableReference.MatchString(value) {
		return false
	}
	if isSecretValue(value) {
		return true
	}
	name = strings.ToUpper(camelCaseWord.ReplaceAllString(name, "${1}_$2"))
	// Such a property identifies a key, and does not contain it.
	for _, suffix := range [...]string{"ALIAS", "_ID", "FILE", "PATH", "STORE", "URL"} {
		if strings.HasSuffix(name, suffix) {
			return false
		}
	}
	return isSecretName(name)
}
