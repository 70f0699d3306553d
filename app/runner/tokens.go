package runner

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"paddock/engine/credentials"
	"paddock/engine/keychain"
	"paddock/engine/policy"
	"paddock/engine/proxy"
	"paddock/engine/safefile"
	"paddock/engine/settings"
)

// TokenKeychain holds the values of the tokens that the proxy adds.
const TokenKeychain keychain.Service = "paddock-token"

// inspection is what the proxy needs for the hosts that have tokens or request rules.
type inspection struct {
	// configuration identifies the hosts and tokens that it was created for.
	configuration string
	authority     *proxy.Authority // nil if there are no such hosts
	tokens        []proxy.Token
	env           []string // the placeholders and the certificate bundles
	bundleDir     string
	removeDir     func() error
}

// update follows the config in view. It never opens the keychain: the first request to a token's host does.
func (i *inspection) update(store *settings.Store, view *settings.View) (err error) {
	var hosts []policy.Pattern
	for _, rule := range view.Config.Requests {
		hosts = append(hosts, rule.Host)
	}
	var tokens []proxy.Token
	var placeholders []string
	configuration := fmt.Sprint(hosts)
	for _, name := range slices.Sorted(maps.Keys(view.Config.Tokens)) {
		token := proxy.Token{Name: name, Placeholder: "paddock-placeholder-" + rand.Text(), Hosts: view.Config.Tokens[name].Hosts}
		token.Value = newTokenReader(store, name, token.Hosts)
		tokens = append(tokens, token)
		hosts = append(hosts, token.Hosts...)
		placeholders = append(placeholders, name+"="+token.Placeholder)
		configuration += fmt.Sprint(name, token.Hosts)
	}
	if configuration == i.configuration {
		return nil
	}
	next := inspection{configuration: configuration, tokens: tokens, bundleDir: i.bundleDir, removeDir: i.removeDir}
	if len(hosts) > 0 {
		next.authority, err = proxy.NewAuthority(hosts)
		if err == nil && i.bundleDir == "" {
			i.bundleDir, i.removeDir, err = safefile.TempDir(filepath.Join(view.Dirs.Cache, "trust"))
		}
		if err != nil {
			return err
		}
		next.bundleDir = i.bundleDir
		next.removeDir = i.removeDir
		bundles, err := credentials.WriteCertificateBundles(i.bundleDir, next.authority.PEM())
		if err != nil {
			return err
		}
		next.env = slices.Concat(placeholders, bundles)
	}
	*i = next
	return nil
}

func (i *inspection) close() {
	if i.removeDir != nil {
		_ = i.removeDir()
	}
}

// keychainRetryInterval keeps a burst of requests from raising an unlock dialog each.
const keychainRetryInterval = 10 * time.Second

// newTokenReader follows the config, so that a removed or replaced token takes effect in a running command.
func newTokenReader(store *settings.Store, name string, hosts []policy.Pattern) func() (string, error) {
	var mu sync.Mutex
	var added, lastRead time.Time
	var value []byte
	var failure error
	return func() (string, error) {
		view, err := store.View("")
		if err != nil {
			return "", err
		}
		token, kept := view.Config.Tokens[name]
		if !kept || !slices.Equal(token.Hosts, hosts) {
			return "", errors.New("it was removed, or given other hosts, after this run started")
		}
		mu.Lock()
		defer mu.Unlock()
		if lastRead.IsZero() || !token.Added.Equal(added) || failure != nil && time.Since(lastRead) > keychainRetryInterval {
			value, failure = TokenKeychain.Get(name)
			added, lastRead = token.Added, time.Now()
		}
		return string(value), failure
	}
}
