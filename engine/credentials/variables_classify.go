package credentials

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// IsClientVariable reports whether name gives access to the Claude Code process outside the sandbox.
func IsClientVariable(name string) bool {
	switch name {
	case "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_CODE_CHILD_NOTES_DIR":
		return true
	}
	return false
}

// isSecretVariable classifies an environment variable by its name and its value together.
func isSecretVariable(name, value string) bool {
	if isSecretValue(value) || isWebhookURL(value) {
		return true
	}
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r < 'A' || r > 'Z' })
	if !isSecretName(name) && !slices.ContainsFunc(words, isSecretWord) {
		return false
	}
	return !isHarmlessValue(words, value)
}

// isSecretWord adds to isSecretName the words that mark a secret only in a variable's name.
func isSecretWord(word string) bool {
	switch word {
	case "PW", "PSW", "PSK", "PASSCODE", "HEADERS", "WEBHOOKS":
		return true
	case "HOTKEY", "MONKEY", "TURKEY", "BINDKEY":
		return false
	}
	return strings.HasSuffix(word, "KEY") || strings.HasSuffix(word, "WEBHOOK") || word != "PWD" && word != "OLDPWD" && isSecretName(word)
}

// isHarmlessValue reports whether value is evidently no credential, although the name, split into words, suggests one.
func isHarmlessValue(words []string, value string) bool {
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	switch strings.ToLower(value) {
	case "", "true", "false", "yes", "no", "on", "off", "0", "1":
		// Under a name such as DB_PASSWORD, even these values are the password.
		return value == "" || last == "AUTH" || !isSecretWord(last) || slices.Contains([]string{"USE", "ENABLE", "DISABLE", "SKIP", "REQUIRE", "NO"}, words[0])
	}
	switch last {
	case "PATH", "FILE", "DIR":
		return strings.HasPrefix(value, "/") || strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./")
	case "TYPE", "MODE", "METHOD", "PROVIDER", "ALGORITHM", "LENGTH", "SIZE", "TTL", "TIMEOUT", "PORT":
		return len(value) <= 16
	case "KEY":
		qualifiers := []string{"CACHE", "SORT", "PARTITION", "PRIMARY", "FOREIGN", "ROUTING", "SHARD", "GROUP", "ORDER", "INDEX", "PROJECT"}
		return len(words) > 1 && len(value) <= 16 && slices.Contains(qualifiers, words[len(words)-2])
	}
	return false
}

var getWebhookPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)https?://(hooks?\.[^/\s]+|\S*webhook[^/\s]*|api\.telegram\.org)/\S*[\w-]{16}|[?&](sig|signature|key|api_?key|secret)=[\w%-]{16}`)
})

// isWebhookURL reports whether value contains a URL whose path or query is itself the credential.
func isWebhookURL(value string) bool {
	return strings.Contains(value, "://") && getWebhookPattern().MatchString(value)
}
