// Package paths says where Claude Code and Paddock keep their files.
package paths

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Dirs holds absolute locations. None of them has to exist.
type Dirs struct {
	Home       string
	Claude     string // Claude Code's user tree
	ClaudeJSON string // its login and project state
	ClaudeTemp string // its background task output
	Managed    string // the organisation's settings
	Config     string // Paddock's config
	State      string // Paddock's backups, locks and logs
	Cache      string // Paddock's disposable files
	Runtime    string // the control socket
}

// FromEnv honours HOME, CLAUDE_CONFIG_DIR, CLAUDE_CODE_TMPDIR and the XDG variables.
func FromEnv() (Dirs, error) {
	home, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(home) {
		return Dirs{}, errors.New("cannot find your home folder: set HOME to its absolute path")
	}
	d := ForHome(home)
	if dir := os.Getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		if d.Claude, err = filepath.Abs(dir); err != nil {
			return Dirs{}, err
		}
		d.ClaudeJSON = filepath.Join(d.Claude, ".claude.json")
	}
	d.ClaudeTemp = filepath.Join(cmp.Or(os.Getenv("CLAUDE_CODE_TMPDIR"), "/tmp"), filepath.Base(d.ClaudeTemp))
	d.Managed = managedDir()
	d.Config = xdg("XDG_CONFIG_HOME", d.Config)
	d.State = xdg("XDG_STATE_HOME", d.State)
	d.Cache = xdg("XDG_CACHE_HOME", d.Cache)
	d.Runtime = xdg("XDG_RUNTIME_DIR", filepath.Join(d.State, "run"))
	return d, nil
}

// ForHome keeps every location, the system-wide ones too, under home.
func ForHome(home string) Dirs {
	home = filepath.Clean(home)
	state := filepath.Join(home, ".local", "state", "paddock")
	return Dirs{
		Home:       home,
		Claude:     filepath.Join(home, ".claude"),
		ClaudeJSON: filepath.Join(home, ".claude.json"),
		ClaudeTemp: filepath.Join(home, "tmp", "claude-"+strconv.Itoa(os.Getuid())),
		Managed:    filepath.Join(home, "managed"),
		Config:     filepath.Join(home, ".config", "paddock"),
		State:      state,
		Cache:      filepath.Join(home, ".cache", "paddock"),
		Runtime:    filepath.Join(state, "run"),
	}
}

// UserSettings is the settings.json that Paddock edits.
func (d Dirs) UserSettings() string { return filepath.Join(d.Claude, "settings.json") }

// Project is the root of the repository that holds dir, or dir itself. A
// repository that covers the whole home folder is not a project.
func (d Dirs) Project(dir string) string {
	for at := dir; at != d.Home && at != filepath.Dir(at); at = filepath.Dir(at) {
		if isRepository(at) {
			return at
		}
	}
	return dir
}

func isRepository(dir string) bool {
	git := filepath.Join(dir, ".git")
	info, err := os.Stat(git)
	if err == nil && info.IsDir() {
		_, err = os.Lstat(filepath.Join(git, "HEAD"))
	}
	return err == nil
}

// xdg ignores a relative value, as the XDG specification asks.
func xdg(variable, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "paddock")
	}
	return fallback
}

func managedDir() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/ClaudeCode"
	case "windows":
		return `C:\Program Files\ClaudeCode`
	}
	return "/etc/claude-code"
}

// Real follows the links in as much of path as exists.
func Real(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(Real(dir), filepath.Base(path))
	}
	return path
}

// MaxEncoded is the length past which Encode cuts a name and adds a hash.
const MaxEncoded = 200

// Encode is Claude Code's name for a project's folder of transcripts. Several paths can share one.
func Encode(project string) string {
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(project)) {
		if hash = hash*31 + int32(unit); unit-'0' > 9 && (unit|0x20)-'a' > 25 {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	if len(name) > MaxEncoded {
		return string(name[:MaxEncoded]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
	}
	return string(name)
}

// Within reports whether path is dir or lies below it. Both are clean.
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator)))
	return found && dir != "" && (rest == "" || rest[0] == filepath.Separator)
}

// AbsFrom returns path as a clean absolute path, resolving a relative path against dir.
func AbsFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Expand is AbsFrom for a path that may also start with "~".
func (d Dirs) Expand(dir, path string) string {
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome {
		return filepath.Join(d.Home, rest)
	}
	return AbsFrom(dir, path)
}
