package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"paddock/engine/paths"
	"paddock/engine/safefile"
)

const (
	// KeptBackups is the number of earlier versions in BackupDir.
	KeptBackups = 20
	// writerPatience is how long a blank or invalid file may be another program's half-done write.
	writerPatience = 250 * time.Millisecond
	editPatience   = 10 * time.Second
)

var errChanged = errors.New("another program keeps changing it: try again")

// Edit applies change to the user's settings.json and saves the result. When
// another program writes at the same moment, change runs again on its version.
func Edit(dirs paths.Dirs, change func(*Document) error) error {
	unlock, err := safefile.Lock(filepath.Join(dirs.State, "settings.lock"), 3*editPatience)
	if err != nil {
		return explainWriteError(dirs.UserSettings(), err)
	}
	defer unlock()
	for deadline := time.Now().Add(editPatience); ; time.Sleep(5 * time.Millisecond) {
		err := tryEdit(dirs, change)
		if !errors.Is(err, errChanged) || time.Now().After(deadline) {
			return err
		}
	}
}

// Preview returns the user's settings.json as it is and as change would leave it.
func Preview(dirs paths.Dirs, change func(*Document) error) (before, after []byte, err error) {
	before, _, err = readFile(dirs.UserSettings())
	if err == nil {
		after, err = apply(dirs.UserSettings(), before, change)
	}
	return before, after, err
}

func apply(path string, before []byte, change func(*Document) error) ([]byte, error) {
	doc, err := Parse(path, before)
	if err != nil {
		return nil, err
	}
	if err := change(doc); err != nil {
		return nil, err
	}
	var invalid *InvalidError
	if errors.As(doc.validate(), &invalid) {
		return nil, fmt.Errorf("%s was not changed: %s", path, invalid.Problem)
	}
	return doc.Bytes(), nil
}

func tryEdit(dirs paths.Dirs, change func(*Document) error) error {
	path := dirs.UserSettings()
	before, info, err := readFile(path)
	if err != nil {
		return err
	}
	if _, err := Parse(path, before); info != nil && (len(before) == 0 || err != nil) && time.Since(info.ModTime()).Abs() < writerPatience {
		return explainWriteError(path, errChanged)
	}
	after, err := apply(path, before, change)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	target := resolve(path)
	if err := save(dirs, target, info, before, after); err != nil {
		if target != path {
			path += " (a link to " + target + ")"
		}
		return explainWriteError(path, err)
	}
	return nil
}

// resolve follows links, a dangling one too, so that the link itself is kept.
func resolve(path string) string {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

func save(dirs paths.Dirs, target string, info fs.FileInfo, before, after []byte) error {
	mode := fs.FileMode(0o600)
	if info != nil {
		mode = info.Mode().Perm()
		if mode&0o200 == 0 {
			return fs.ErrPermission // a rename would get past it, against the owner's wish
		}
		if err := backUp(dirs, before); err != nil {
			return fmt.Errorf("no backup could be made: %w", err)
		}
	} else if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	staged, err := safefile.Stage(target, mode, safefile.Bytes(after))
	if err != nil {
		return err
	}
	defer os.Remove(staged)
	if !holds(target, info, before) {
		return errChanged
	}
	if err := swap(staged, target, info, before); err != nil {
		return err
	}
	safefile.SyncDir(filepath.Dir(target))
	return nil
}

// holds reports whether path is still the file that was read; a nil info stands for none.
func holds(path string, info fs.FileInfo, content []byte) bool {
	now, nowInfo, err := readFile(path)
	return err == nil && (info == nil) == (nowInfo == nil) && bytes.Equal(now, content)
}

// BackupDir holds the last versions of the user's settings.json.
func BackupDir(dirs paths.Dirs) string { return filepath.Join(dirs.State, "backups") }

func backUp(dirs paths.Dirs, content []byte) error {
	dir := BackupDir(dirs)
	old, _ := os.ReadDir(dir)
	if len(old) > 0 {
		if last, _ := os.ReadFile(filepath.Join(dir, old[len(old)-1].Name())); bytes.Equal(last, content) {
			return nil
		}
	}
	name := "settings-" + time.Now().UTC().Format("20060102T150405.000000000") + ".json"
	if err := safefile.WritePrivate(filepath.Join(dir, name), content); err != nil {
		return err
	}
	for _, entry := range old[:max(0, len(old)+1-KeptBackups)] {
		_ = os.Remove(filepath.Join(dir, entry.Name()))
	}
	return nil
}

func explainWriteError(path string, err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%s was not changed: the disk is full\n  free some space and try again (%w)", path, err)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%s was not changed: it, its folder or Paddock's is read-only\n  make it writable, or make the change where the file comes from (%w)", path, err)
	}
	return fmt.Errorf("%s was not changed: %w", path, err)
}

// readFile returns a nil info, and no error, for a file that does not exist.
func readFile(path string) ([]byte, fs.FileInfo, error) {
	// A project could put a pipe here, and opening one would wait for ever.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if isAbsent(err) || err != nil && isPlaceholder(os.Stat(path)) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read settings: %w\n  make the file readable, or remove it", err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || isPlaceholder(info, nil) {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a regular file: replace it with one, or remove it", path)
	}
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	return data, info, err
}

// isPlaceholder finds the /dev/null that a sandbox puts over a file that must not be created.
func isPlaceholder(info fs.FileInfo, err error) bool {
	return err == nil && info.Mode()&fs.ModeCharDevice != 0
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
