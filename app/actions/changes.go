package actions

import (
	"errors"

	"paddock/engine/changes"
)

// ListChanges returns the files that are kept for review, oldest first.
func (u User) ListChanges() ([]changes.Change, error) { return changes.List(u.Dirs) }

// FindChanges returns the kept files with the given IDs, or all of them if there are no ids.
func (u User) FindChanges(ids []string) ([]changes.Change, error) {
	if len(ids) == 0 {
		return u.ListChanges()
	}
	var found []changes.Change
	for _, id := range ids {
		change, err := changes.Find(u.Dirs, id)
		if err != nil {
			return nil, err
		}
		found = append(found, change)
	}
	return found, nil
}

// ReadChange returns the text that is at the change's path now, and the kept text.
func (u User) ReadChange(change changes.Change) (current, kept string, err error) {
	kept, err = changes.ReadText(change.File)
	if change.Path == "" {
		return "", kept, err
	}
	current, currentErr := changes.ReadText(change.Path)
	return current, kept, errors.Join(err, currentErr)
}

// ApplyChange restores a kept file. It returns the ID under which the file that it replaced is kept, or "".
func (u User) ApplyChange(change changes.Change) (displacedID string, err error) {
	return change.Apply(u.Dirs)
}

// DiscardChange deletes a kept file.
func (u User) DiscardChange(change changes.Change) error { return change.Discard() }
