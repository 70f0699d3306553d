package runner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"
	"mvdan.cc/sh/v3/syntax"

	"paddock/engine/approval"
	"paddock/engine/config"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox"
	"paddock/engine/settings"
)

// GrantWrite makes path writable for later commands, for the scope that answer names. cwd selects the project.
// creation says what to do about a missing path outside the writable directories.
func GrantWrite(dirs paths.Dirs, cwd, path string, answer approval.Answer, duration time.Duration, creation Creation) (config.PathGrant, error) {
	grant := config.PathGrant{Path: paths.Real(path)}
	switch answer {
	case approval.Always:
	case approval.ForProject:
		grant.Project = dirs.Project(cwd)
	case approval.Once:
		grant.Project = dirs.Project(cwd)
		grant.Until = time.Now().Add(approval.OnceTime)
	case approval.ForAWhile:
		grant.Until = time.Now().Add(cmp.Or(duration, time.Hour))
	default:
		return grant, fmt.Errorf("%q is not an answer for a path", answer)
	}
	view, err := settings.NewStore(dirs).View(cwd)
	if err != nil {
		return grant, err
	}
	needsMount, err := checkGrantable(view, grant.Path)
	if err != nil {
		return grant, err
	}
	// A sandbox can mount only what exists.
	if _, err := os.Lstat(grant.Path); err != nil && needsMount {
		if err := creation.create(grant.Path); err != nil {
			return grant, err
		}
	}
	return grant, settings.AllowWrite(dirs, grant)
}

// checkGrantable says why no grant can open path. needsMount is false if path is a protected path inside a writable directory.
func checkGrantable(view *settings.View, path string) (needsMount bool, err error) {
	dirs := view.Dirs
	switch {
	case !utf8.ValidString(path):
		return false, fmt.Errorf("%q cannot be written to the settings, because it is not UTF-8", path)
	case paths.Within(paths.Real(dirs.Home), path):
		return false, fmt.Errorf("%s contains your whole home directory\n  allow the directory that the command needs", path)
	case path == paths.Real(dirs.Claude) || path == paths.Real(dirs.ClaudeJSON):
		return false, fmt.Errorf("%s holds Claude Code's settings, which no grant opens\n  change them outside the sandbox", path)
	}
	files, err := BuildFilePolicy(view)
	if err != nil {
		return false, err
	}
	before := sandbox.NewEvaluator(files)(path)
	files.Add(policy.PathRule{Effect: policy.Writable, Strength: policy.Listed, Path: path})
	if after := sandbox.NewEvaluator(files)(path).Write(); after.Verdict != policy.Allow {
		return false, fmt.Errorf("%s cannot be allowed: %s\n  %s", path, after.Why(), after.Mend)
	}
	return before.Effect != policy.Writable && (before.Effect != policy.Protected || !policy.RunsLater(path) || !paths.Within(path, dirs.Project(view.Cwd))), nil
}

// IsUnmountable reports whether path is missing, and outside the project of cwd, so that no sandbox can open it yet.
func IsUnmountable(dirs paths.Dirs, cwd, path string) bool {
	_, err := os.Lstat(path)
	return err != nil && !paths.Within(path, dirs.Project(cwd))
}

// Creation says what GrantWrite creates at a path that does not exist.
type Creation int

// The kinds of Creation.
const (
	CreateNothing Creation = iota
	CreateFile
	CreateDir
)

func (c Creation) create(path string) error {
	switch c {
	case CreateDir:
		return os.MkdirAll(path, 0o777)
	case CreateFile:
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		return file.Close()
	}
	return nil
}

// SelectCreation returns what write would have created.
func SelectCreation(write approval.Write) Creation {
	if write.Operation == approval.CreateDirOperation {
		return CreateDir
	}
	return CreateFile
}

// FormatAllowCommand returns the fix for a refused write to path.
func FormatAllowCommand(path string, once bool) string {
	if once {
		return "to allow it once: paddock allow " + quoteWord(path) + " --once"
	}
	return "to allow it: paddock allow " + quoteWord(path) + " (adds it to sandbox.filesystem.allowWrite)"
}

// quoteWord returns path as one word of a shell command, on one line.
func quoteWord(path string) string {
	word, err := syntax.Quote(path, syntax.LangBash)
	if err != nil {
		return "PATH"
	}
	return word
}

// maxDiffSize keeps a prompt small enough for the control socket.
const maxDiffSize = 16 << 10

// FormatDiff returns the hunks of a unified diff, and says so if it truncates them.
func FormatDiff(before, after string) string {
	patch := string(diff.Diff("", []byte(before), "", []byte(after)))
	_, hunks, _ := strings.Cut(patch, "\n@@")
	if hunks == "" {
		return ""
	}
	if len(hunks) > maxDiffSize {
		return "@@" + strings.ToValidUTF8(hunks[:maxDiffSize], "") + fmt.Sprintf("\n+ (%d more bytes of this change are not shown)\n", len(hunks)-maxDiffSize)
	}
	return "@@" + hunks
}
