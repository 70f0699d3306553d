// Package credentials keeps secrets out of a sandbox: it filters environment
// variables and tool configuration, and builds certificate bundles.
package credentials

import (
	"slices"
	"strings"
)

// FilterEnv drops from env what looks like a secret and what leads to the
// desktop session, but for the variables that keep names. A name there may end in *.
// The variables of IsClientVariable are dropped whatever keep contains.
func FilterEnv(env, keep []string) []string {
	// git refuses to run with part of a numbered set of settings.
	gitSettings := slices.ContainsFunc(env, func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_CONFIG_") && isSecretValue(variable)
	})
	return slices.DeleteFunc(append([]string{}, env...), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case IsClientVariable(name):
			return true
		case MatchName(keep, name):
			return false
		case name == "GIT_CONFIG_COUNT" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") || strings.HasPrefix(name, "GIT_CONFIG_VALUE_"):
			return gitSettings
		}
		return isDesktopVariable(name) || isSecretVariable(name, value)
	})
}

// MatchName reports whether one of patterns, each a name or a prefix and *, matches name.
func MatchName(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, prefix)
	})
}

func isDesktopVariable(name string) bool {
	switch name {
	case "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "SESSION_MANAGER", "XDG_RUNTIME_DIR",
		"GPG_AGENT_INFO", "SSH_AGENT_PID", "SSH_ASKPASS", "GIT_ASKPASS", "TMUX", "STY", "WSL_INTEROP", "BW_SESSION":
		return true
	}
	return strings.HasPrefix(name, "OP_SESSION")
}

func isSecretName(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') })
	for _, word := range words {
		switch word {
		case "KEY", "KEYS", "AUTH", "AUTHORIZATION", "PASS", "PAT", "DSN", "COOKIE", "JWT", "BEARER", "CREDS", "WEBHOOK", "MNEMONIC":
			return true
		case "PWD":
			return len(words) > 1
		}
		for _, ending := range [...]string{"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "SSHPASS"} {
			if strings.HasSuffix(word, ending) {
				return true
			}
		}
	}
	return false
}

func isSecretValue(value string) bool {
	for _, prefix := range [...]string{"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "sk-", "sk_live_", "rk_live_", "xoxb-", "xoxp-", "AKIA", "ASIA", "AIza", "hf_", "npm_", "pypi-", "eyJ", "AGE-SECRET-KEY-"} {
		if strings.HasPrefix(value, prefix) && len(value) >= 20 && !strings.Contains(value, " ") {
			return true
		}
	}
	lower := strings.ToLower(value)
	for _, mark := range [...]string{"private key-----", "authorization:", "password=", "accountkey=", "token="} {
		for _, after := range strings.Split(lower, mark)[1:] {
			if !strings.HasPrefix(strings.TrimLeft(after, `\"`), "$") { // which only names a variable
				return true
			}
		}
	}
	return removeURLCredentials(value) != value
}

// removeURLCredentials takes the credentials out of each URL in text.
func removeURLCredentials(text string) string {
	parts := strings.Split(text, "://")
	for i, rest := range parts[1:] {
		authority, _, _ := strings.Cut(rest, "/")
		authority, _, _ = strings.Cut(authority, " ")
		// A short user name alone, as in ssh://git@host, is no secret.
		if at := strings.LastIndexByte(authority, '@'); at >= 16 || at >= 0 && strings.Contains(authority[:at], ":") {
			parts[i+1] = rest[at+1:]
		}
	}
	return strings.Join(parts, "://")
}
