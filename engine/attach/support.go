package attach

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"paddock/engine/config"
	"paddock/engine/credentials"
	"paddock/engine/paths"
	"paddock/engine/safefile"
	"paddock/engine/sessions"
	"paddock/engine/settings"
)

// getSupportDir returns the directory of the files that the settings name. The built-in sandbox can read it.
func getSupportDir(dirs paths.Dirs) string { return filepath.Join(dirs.Config, "toggle") }

// GetPrefixPath returns the shell prefix: a link to paddock. It cannot be paddock
// with a flag, because Claude Code executes the whole value to start an MCP server.
func GetPrefixPath(dirs paths.Dirs) string {
	return filepath.Join(getSupportDir(dirs), settings.PrefixProgramName)
}

const hookScriptName = "paddock-hook"

func getHookPath(dirs paths.Dirs) string { return filepath.Join(getSupportDir(dirs), hookScriptName) }

func getNpmrcPath(dirs paths.Dirs) string { return filepath.Join(dirs.Config, "npmrc") }

func getPrefixConfigPath(dirs paths.Dirs) string {
	return filepath.Join(getSupportDir(dirs), "prefix.json")
}

// hookScript outlasts a package manager's removal of the program, and then tells the user and the model what to do.
const hookScript = `#!/bin/sh
[ ! -e %[1]s ] || exec %[1]s hook
case $CLAUDE_CODE_SHELL_PREFIX in */paddock-shell) ;; *) exit 0 ;; esac
message='Paddock was removed while it was on, so no command can run. Delete the CLAUDE_CODE_SHELL_PREFIX line in your settings.json, and restart Claude Code.'
case $(cat) in *'"hook_event_name":"SessionStart"'*)
	printf '{"systemMessage":"%%s"}\n' "$message"
	exit 0
esac
echo "$message" >&2
exit 2
`

func installSupportFiles(dirs paths.Dirs, program string) error {
	prefix := GetPrefixPath(dirs)
	quoted, err := syntax.Quote(program, syntax.LangPOSIX)
	if err != nil || strings.Contains(prefix, " -") {
		return fmt.Errorf("Claude Code cannot run %q or %q\n  use paths with no control character and no \" -\"; XDG_CONFIG_HOME moves the second", program, prefix) //nolint:staticcheck // a product name
	}
	// Claude Code would create a file in place of a listed directory that is missing.
	for _, dir := range []string{getSupportDir(dirs), dirs.Cache, GetBuiltinCacheDir(dirs)} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if target, _ := os.Readlink(prefix); target != program {
		staged := fmt.Sprint(prefix, ".", os.Getpid())
		if err := errors.Join(os.Symlink(program, staged), os.Rename(staged, prefix)); err != nil {
			return fmt.Errorf("cannot create the shell prefix: %w", err)
		}
	}
	return writeIfChanged(getHookPath(dirs), fmt.Sprintf(hookScript, quoted), 0o700)
}

// removeSupportFiles keeps the prefix while a running session still calls it.
func removeSupportFiles(dirs paths.Dirs) {
	_ = os.Remove(getNpmrcPath(dirs))
	if live, err := sessions.Plain(dirs); err == nil && len(live) == 0 {
		_ = os.RemoveAll(getSupportDir(dirs))
	}
}

func writeIfChanged(path, content string, mode fs.FileMode) error {
	if old, err := os.ReadFile(path); string(old) == content && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return nil
	}
	staged, err := safefile.Stage(path, mode, safefile.Bytes([]byte(content)))
	if err != nil {
		return err
	}
	return safefile.Commit(staged, path)
}

// PrefixConfig is what the prefix needs from the config, which it cannot read inside the built-in sandbox.
type PrefixConfig struct {
	// UserPrefix is the user's own shell prefix, which Paddock's replaced and still calls.
	UserPrefix string   `json:"userPrefix,omitempty"`
	KeepEnv    []string `json:"keepEnv,omitempty"`
	// Npmrc is the copy of ~/.npmrc without credentials, if there is one.
	Npmrc string `json:"npmrc,omitempty"`
}

// ReadPrefixConfig returns the PrefixConfig, which is empty if it cannot be read.
func ReadPrefixConfig(dirs paths.Dirs) PrefixConfig {
	var prefixConfig PrefixConfig
	if data, err := os.ReadFile(getPrefixConfigPath(dirs)); err == nil {
		_ = json.Unmarshal(data, &prefixConfig)
	}
	return prefixConfig
}

// SyncSupportFiles updates the PrefixConfig and the copy of ~/.npmrc.
func SyncSupportFiles(dirs paths.Dirs) error {
	c, configErr := config.Load(dirs)
	npmrc, npmrcErr := readPublicNpmrc(dirs)
	if err := cmp.Or(configErr, npmrcErr); err != nil {
		return err
	}
	prefixConfig := PrefixConfig{KeepEnv: c.KeepEnv}
	if c.Attachment != nil {
		_ = json.Unmarshal([]byte(c.Attachment.Before[settings.KeyShellPrefix]), &prefixConfig.UserPrefix)
	}
	if npmrc != "" {
		prefixConfig.Npmrc = getNpmrcPath(dirs)
	}
	content := settings.JSON(prefixConfig)
	if content == "{}" {
		content = ""
	}
	return errors.Join(os.MkdirAll(getSupportDir(dirs), 0o700), writeIfChanged(getNpmrcPath(dirs), npmrc, 0o600), writeIfChanged(getPrefixConfigPath(dirs), content, 0o600))
}

func readPublicNpmrc(dirs paths.Dirs) (string, error) {
	data, err := os.ReadFile(filepath.Join(dirs.Home, ".npmrc"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return credentials.FilterNpmrc(string(data), func(string) string { return "" }), nil
}
