package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"paddock/engine/paths"
	"paddock/engine/safefile"
)

const savedVersion = 1

type saved struct {
	Version int     `json:"version"`
	Grants  []Grant `json:"grants"`
}

func savedPath(dirs paths.Dirs) string { return filepath.Join(dirs.State, "grants.json") }

// SavedGrants returns the grants that SaveGrants kept and that have not run out.
func SavedGrants(dirs paths.Dirs) ([]Grant, error) {
	var file saved
	data, err := os.ReadFile(savedPath(dirs))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err == nil && file.Version != savedVersion {
		err = fmt.Errorf("its format is %d, and this Paddock reads %d", file.Version, savedVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the temporary grants in %s: %w\n  delete that file, and you will be asked again", savedPath(dirs), err)
	}
	return slices.DeleteFunc(file.Grants, func(g Grant) bool { return !time.Now().Before(g.Until) }), nil
}

// SaveGrants lets grants outlast the service. If it fails, it tries to leave none, so that a revoked one cannot come back.
func SaveGrants(dirs paths.Dirs, grants []Grant) error {
	if _, err := SavedGrants(dirs); err != nil {
		return err // perhaps a newer Paddock's
	}
	data, err := json.Marshal(saved{savedVersion, grants})
	if err == nil && len(grants) > 0 {
		if err = safefile.WritePrivate(savedPath(dirs), data); err == nil {
			return nil
		}
	}
	if removeErr := os.Remove(savedPath(dirs)); !errors.Is(removeErr, fs.ErrNotExist) {
		err = errors.Join(err, removeErr)
	}
	return err
}
