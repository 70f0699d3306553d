// Package config keeps what Claude Code's settings have no key for.
package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
)

// Version is the format that this release reads and writes.
const Version = 1

// Config is config.json in Paddock's config folder.
type Config struct {
	Version int `json:"version"`
	// Port is the attached proxy's. It is kept because a session keeps the one it started with.
	Port       int         `json:"port,omitempty"`
	Attachment *Attachment `json:"attachment,omitempty"`
	// Trusted lists, for each project folder, the widening entries that the user accepted.
	Trusted map[string][]string `json:"trusted,omitempty"`
	// ProjectDomains lists the hosts allowed in one project only.
	ProjectDomains map[string][]string `json:"projectDomains,omitempty"`
	// PathGrants lists the paths that are writable in one project only, or for a time.
	PathGrants []PathGrant `json:"pathGrants,omitempty"`
	// Quiet sends prompts to the tray only, with no notification.
	Quiet bool `json:"quiet,omitempty"`
	// HideHome hides all of the home folder from `paddock run`, but for the project and the toolchains.
	HideHome bool `json:"hideHome,omitempty"`
	// KeepEnv names the variables that `paddock run` passes on though they look secret.
	KeepEnv []string `json:"keepEnv,omitempty"`
	// SecretPatterns are the user's own regular expressions for the secret scan.
	SecretPatterns []string  `json:"secretPatterns,omitempty"`
	Retention      Retention `json:"retention,omitzero"`
	// ScratchDays is how long a workspace may lie idle. Zero is the default, and less is for ever.
	ScratchDays int `json:"scratchDays,omitempty"`
	// Requests limits hosts to some methods and paths.
	Requests []policy.RequestRule `json:"requests,omitempty"`
	// Tokens says where each token in the keychain may be sent, by variable name.
	Tokens map[string]Token `json:"tokens,omitempty"`
	// UpstreamProxy is a company proxy's URL. NoProxy lists what goes around it, as NO_PROXY does.
	UpstreamProxy string `json:"upstreamProxy,omitempty"`
	NoProxy       string `json:"noProxy,omitempty"`
}

// Attachment records what the toggle did to a settings file, so that it can be undone.
type Attachment struct {
	Settings string `json:"settings"`
	// On is what the user last chose. It outlasts Quit.
	On bool `json:"on"`
	// Predating names the processes of the sessions that ran before the settings named the port.
	Predating []string `json:"predating,omitempty"`
	// Before holds the JSON that each changed key had, "" if it was absent.
	Before map[string]string `json:"before,omitempty"`
	// Wrote holds the JSON last given to each of those keys.
	Wrote map[string]string `json:"wrote,omitempty"`
	// Added holds the JSON items put into each list.
	Added map[string][]string `json:"added,omitempty"`
	// CreatedFile is set when there was no settings file.
	CreatedFile bool `json:"createdFile,omitempty"`
	// Modes holds the JSON of each mode that was in force when the toggle was last turned off.
	Modes map[string]string `json:"modes,omitempty"`
	// FallbackReason, if set, says why Claude Code's own sandbox is used in place of Paddock's.
	FallbackReason string `json:"fallbackReason,omitempty"`
	// Previous is the record before the latest edit. It is set until that edit has reached the settings file.
	Previous *Attachment `json:"previous,omitempty"`
}

// Path is where the config is kept.
func Path(dirs paths.Dirs) string { return filepath.Join(dirs.Config, "config.json") }

// Load reads the config. A missing file is an empty config.
func Load(dirs paths.Dirs) (*Config, error) {
	data, err := os.ReadFile(Path(dirs))
	if errors.Is(err, fs.ErrNotExist) {
		return &Config{Version: Version}, nil
	}
	if err != nil {
		return nil, err
	}
	return Parse(Path(dirs), data)
}

// Parse reads the content of the config file at path. data is nil if the file does not exist.
// An existing file that is blank is an error, since truncation would silently remove its restrictions.
func Parse(path string, data []byte) (*Config, error) {
	if data == nil {
		return &Config{Version: Version}, nil
	}
	c := &Config{Version: Version}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, fmt.Errorf("%s is empty\n%s", path, formatRecoveryAdvice(path))
	}
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s is not UTF-8 text: save it as UTF-8\n%s", path, formatRecoveryAdvice(path))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // a misspelt restriction must not pass, nor be dropped on the next write
	err := decoder.Decode(c)
	switch {
	case c.Version > Version:
		return nil, fmt.Errorf("%s has format %d, from a newer Paddock: upgrade Paddock", path, c.Version)
	case err == nil && decoder.More():
		err = errors.New("there is text after the closing brace")
	case err == nil && slices.ContainsFunc(c.PathGrants, func(grant PathGrant) bool { return !filepath.IsAbs(grant.Path) }):
		err = errors.New("each of pathGrants needs an absolute path")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not valid: %s\n%s", path, describe(err, data), formatRecoveryAdvice(path))
	}
	return c, nil
}

// describe words a decoding error for the person who edited the file.
func describe(err error, data []byte) string {
	line := func(offset int64) int {
		return 1 + bytes.Count(data[:min(max(int(offset)-1, 0), len(data))], []byte("\n"))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: %v; JSON allows no comment and no trailing comma", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		want := map[reflect.Kind]string{
			reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Int64: "a whole number", reflect.String: "a string", reflect.Slice: "a list",
		}[wrong.Type.Kind()]
		return fmt.Sprintf("line %d: %s cannot be this %s: write %s", line(wrong.Offset), cmp.Or(wrong.Field, "the file"), wrong.Value, cmp.Or(want, "it as the manual shows"))
	}
	return strings.Replace(err.Error(), "json: unknown field", "there is no key", 1)
}

// Update applies change under a lock and saves the result if it differs.
func Update(dirs paths.Dirs, change func(*Config) error) error {
	unlock, err := safefile.Lock(filepath.Join(dirs.State, "config.lock"), 30*time.Second)
	if err != nil {
		return err
	}
	defer unlock()
	c, err := Load(dirs)
	if err != nil {
		return err
	}
	before, _ := json.MarshalIndent(c, "", "  ")
	if err := change(c); err != nil {
		return err
	}
	after, err := json.MarshalIndent(c, "", "  ")
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	path := Path(dirs)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a link into a dotfiles repository stays
	}
	after = append(after, '\n')
	if err := safefile.WritePrivate(path, after); err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	saveBackup(Path(dirs), after)
	return nil
}
