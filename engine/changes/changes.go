// Package changes manages the files that are kept for the user's review: those
// that an earlier release quarantined, and those that applying one has displaced.
package changes

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/engine/activity"
	"paddock/engine/paths"
	"paddock/engine/safefile"
)

// Change is one kept file.
type Change struct {
	ID string `json:"id"`
	// Path is where the file came from, or "" if the log no longer says.
	Path string `json:"path"`
	// File is where it is kept.
	File  string    `json:"file"`
	Time  time.Time `json:"time"`
	Bytes int64     `json:"bytes"`
}

// Each run has a directory named by timeLayout and a random suffix. A file's name is its ID, "-" and its original name.
const (
	timeLayout = "20060102-150405"
	idLength   = 5
	// originSuffix follows the ID in the name of a link whose target is a file's Path.
	originSuffix = ".origin"
)

func getStoreDir(dirs paths.Dirs) string { return filepath.Join(dirs.State, "quarantine") }

// List returns the kept files, oldest first.
func List(dirs paths.Dirs) ([]Change, error) {
	runs, err := os.ReadDir(getStoreDir(dirs))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	all := []Change{}
	for _, run := range runs {
		dir := filepath.Join(getStoreDir(dirs), run.Name())
		runTime, _ := time.ParseInLocation(timeLayout, run.Name()[:min(len(run.Name()), len(timeLayout))], time.Local)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			id, _, isKept := strings.Cut(entry.Name(), "-")
			info, infoErr := entry.Info()
			if !isKept || infoErr != nil {
				continue
			}
			change := Change{ID: id, File: filepath.Join(dir, entry.Name()), Time: runTime, Bytes: info.Size()}
			change.Path, _ = os.Readlink(change.getOriginLink())
			all = append(all, change)
		}
	}
	err = errors.Join(err, findOriginsInLog(dirs, all))
	slices.SortStableFunc(all, func(a, b Change) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Path, b.Path)) })
	return all, err
}

func (c Change) getOriginLink() string { return filepath.Join(filepath.Dir(c.File), c.ID+originSuffix) }

// findOriginsInLog fills in each missing Path from the row that logged the quarantine, and saves it, because the log is trimmed.
func findOriginsInLog(dirs paths.Dirs, all []Change) error {
	byFile := map[string]*Change{}
	for i := range all {
		if all[i].Path == "" {
			byFile[all[i].File] = &all[i]
		}
	}
	if len(byFile) == 0 {
		return nil
	}
	return activity.Open(dirs).Visit(func(row activity.Row) {
		_, file, _ := strings.Cut(row.Reason, ", and was moved to ")
		if change := byFile[file]; change != nil && filepath.IsAbs(row.Path) {
			change.Path = row.Path
			_ = os.Symlink(row.Path, change.getOriginLink())
		}
	})
}

// Find returns the kept file whose ID is id, in either case.
func Find(dirs paths.Dirs, id string) (Change, error) {
	all, err := List(dirs)
	all = slices.DeleteFunc(all, func(c Change) bool { return !strings.EqualFold(c.ID, id) })
	switch {
	case len(all) == 1:
		return all[0], nil
	case len(all) > 1:
		return Change{}, fmt.Errorf("%d kept files have the ID %s\n  move the one that you need yourself, from %s", len(all), id, getStoreDir(dirs))
	}
	return Change{}, errors.Join(fmt.Errorf("no kept file has the ID %.40q\n  to list them: paddock changes", id), err)
}

// ReadText returns the content of a small regular file, or a description of anything else. It follows no link. A missing file is empty.
func ReadText(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(path)
		return "a symbolic link to " + target + "\n", err
	}
	return safefile.ReadSmall(path)
}

// Apply moves the kept file to c.Path. What was there is kept in turn, under the returned ID, which is "" if nothing was.
func (c Change) Apply(dirs paths.Dirs) (displacedID string, err error) {
	if c.Path == "" {
		return "", fmt.Errorf("the log no longer says where %s came from\n  name the path: paddock changes apply %s --to PATH", filepath.Base(c.File), c.ID)
	}
	if _, err := os.Lstat(c.Path); err == nil {
		displaced := Change{ID: rand.Text()[:idLength]}
		displaced.File = filepath.Join(getStoreDir(dirs), time.Now().Format(timeLayout)+"-"+rand.Text()[:4], displaced.ID+"-"+filepath.Base(c.Path))
		if err := errors.Join(copyFile(c.Path, displaced.File, 0o700), os.Symlink(c.Path, displaced.getOriginLink())); err != nil {
			return "", fmt.Errorf("nothing was changed, because the current %s could not be kept: %w", c.Path, err)
		}
		displacedID = displaced.ID
	}
	if err := copyFile(c.File, c.Path, 0o777); err != nil {
		return displacedID, err
	}
	return displacedID, c.Discard()
}

// copyFile atomically replaces destination with a copy of a regular file or a symbolic link, and creates its directories with dirMode.
func copyFile(source, destination string, dirMode fs.FileMode) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink {
		return fmt.Errorf("%s is neither a regular file nor a symbolic link: move it yourself", source)
	}
	if err := os.MkdirAll(filepath.Dir(destination), dirMode); err != nil {
		return err
	}
	if target, err := os.Readlink(source); err == nil {
		staged := filepath.Join(filepath.Dir(destination), ".paddock-"+rand.Text()+".tmp")
		if err := os.Symlink(target, staged); err != nil {
			return err
		}
		return safefile.Commit(staged, destination)
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	staged, err := safefile.Stage(destination, info.Mode().Perm(), func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
	if err != nil {
		return err
	}
	return safefile.Commit(staged, destination)
}

// Discard deletes the kept file.
func (c Change) Discard() error {
	if err := safefile.RemoveAll(c.File); err != nil {
		return err
	}
	_ = os.Remove(c.getOriginLink())
	_ = os.Remove(filepath.Dir(c.File)) // only if it is empty
	return nil
}
