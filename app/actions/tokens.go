package actions

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"paddock/app/runner"
	"paddock/engine/config"
	"paddock/engine/credentials"
	"paddock/engine/keychain"
	"paddock/engine/policy"
)

// Limits on a token's length. A shorter one would be masked in innocent replies.
const (
	MinTokenLength = 8
	MaxTokenLength = 8 << 10
)

// Token is a token in the keychain, without its value.
type Token struct {
	Name string `json:"name"` // the variable that holds its placeholder
	config.Token
}

// Tokens lists the tokens by name. It does not open the keychain.
func (u User) Tokens() ([]Token, error) {
	c, err := config.Load(u.Dirs)
	if err != nil {
		return nil, err
	}
	tokens := []Token{}
	for _, name := range slices.Sorted(maps.Keys(c.Tokens)) {
		tokens = append(tokens, Token{name, c.Tokens[name]})
	}
	return tokens, nil
}

// CheckToken says why a token cannot have this name or these hosts.
func CheckToken(name string, hosts []policy.Pattern) error {
	const letters, digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_", "0123456789"
	upper := strings.ToUpper(name)
	if name == "" || strings.Trim(strings.ToLower(name), strings.ToLower(letters)+digits) != "" || strings.Contains(digits, name[:1]) {
		return fmt.Errorf("%.80q is not a variable name: use letters, digits and _, as in GITHUB_TOKEN", name)
	}
	if upper == "PATH" || upper == "HOME" || strings.HasSuffix(upper, "_PROXY") || slices.Contains(credentials.ListCertificateVariables(), upper) {
		return fmt.Errorf("the sandbox needs %s for itself: choose another name", name)
	}
	if len(hosts) == 0 {
		return errors.New("a token needs the host it is for, such as api.github.com")
	}
	for _, host := range hosts {
		if !host.HasOneOwner() {
			return fmt.Errorf("%s would send the token to sites that anyone can register: name a host", host)
		}
	}
	return nil
}

// AddToken stores value in the keychain, replacing a token of that name. It does not allow the hosts.
func (u User) AddToken(name string, hosts []policy.Pattern, value string) error {
	if err := CheckToken(name, hosts); err != nil {
		return err
	}
	switch value = strings.TrimSpace(strings.TrimPrefix(value, "\ufeff")); {
	case len(value) < MinTokenLength || len(value) > MaxTokenLength:
		return fmt.Errorf("nothing was stored: a token has %d to %d characters", MinTokenLength, MaxTokenLength)
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }):
		return errors.New("nothing was stored: a token goes in a header, so it must be one line of ASCII")
	}
	return config.Update(u.Dirs, func(c *config.Config) error {
		if c.Tokens == nil {
			c.Tokens = map[string]config.Token{}
		}
		c.Tokens[name] = config.Token{Hosts: hosts, Added: time.Now()}
		return runner.TokenKeychain.Set(name, []byte(value))
	})
}

// RemoveToken deletes a token. Runs under way stop sending it, even if the keychain then refuses.
func (u User) RemoveToken(name string) error {
	var known bool
	if err := config.Update(u.Dirs, func(c *config.Config) error {
		_, known = c.Tokens[name]
		delete(c.Tokens, name)
		return nil
	}); err != nil {
		return err
	}
	switch err := runner.TokenKeychain.Delete(name); {
	case err == nil, known && errors.Is(err, keychain.ErrNotFound):
		return nil
	case known:
		return fmt.Errorf("%s is no longer used, but is still in the keychain: %w\n  then remove it again", name, err)
	}
	return fmt.Errorf("there is no token named %.80q\n  see: paddock secret list", name)
}
