package attach

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"paddock/engine/config"
	"paddock/engine/paths"
	"paddock/engine/settings"
)

// journal edits the settings and notes how to undo each edit. The first error sticks.
type journal struct {
	*config.Attachment
	dirs     paths.Dirs
	hideHome bool
	keepEnv  []string
	doc      *settings.Document
	err      error
}

func newJournal(dirs paths.Dirs, c *config.Config, doc *settings.Document) (*journal, error) {
	j := &journal{dirs: dirs, hideHome: c.HideHome, keepEnv: c.KeepEnv, doc: doc, Attachment: &config.Attachment{
		Settings: dirs.UserSettings(),
		Before:   map[string]string{}, Wrote: map[string]string{}, Added: map[string][]string{},
	}}
	switch saved := c.Attachment; {
	case saved == nil:
	case saved.Settings != dirs.UserSettings():
		return nil, fmt.Errorf("the toggle manages %s, not %s\n  run `paddock uninstall` with that CLAUDE_CONFIG_DIR first, or use `paddock run` here",
			saved.Settings, dirs.UserSettings())
	default:
		// A copy, because an edit is run again when another program gets in first.
		data, _ := json.Marshal(saved)
		j.check(json.Unmarshal(data, j.Attachment))
	}
	if previous := j.Previous; previous != nil {
		j.Previous = nil
		j.mergePrevious(previous)
	}
	if _, err := os.Lstat(dirs.UserSettings()); err == nil && len(doc.Bytes()) > 0 && len(j.Before) == 0 {
		j.CreatedFile = false // the user has created it since the toggle was turned off
	} else if errors.Is(err, fs.ErrNotExist) {
		j.CreatedFile = true
	}
	j.adoptUnrecordedEntries()
	for _, key := range portKeys {
		// A restored copy of the file can bring our port back, and it must not pass for the user's own.
		if port := doc.Raw(key); port == strconv.Itoa(c.Port) && j.Wrote[key] == "" {
			j.Before[key], j.Wrote[key] = "", port
		}
	}
	return j, nil
}

// edit runs change on the user's settings. The journal is saved first, together with its
// previous state, so that a crash between the two writes leaves nothing that cannot be undone.
func edit(dirs paths.Dirs, change func(*journal)) error {
	var saved, result *config.Attachment
	isJournalled := false
	err := settings.Edit(dirs, func(doc *settings.Document) error {
		return config.Update(dirs, func(c *config.Config) error {
			if !isJournalled {
				saved = c.Attachment
				isJournalled = true
			}
			c.Attachment = saved
			previous, err := newJournal(dirs, c, doc)
			if err != nil {
				return err
			}
			j, _ := newJournal(dirs, c, doc)
			before := doc.Bytes()
			change(j)
			c.Attachment = j.Attachment
			result = j.Attachment
			if !bytes.Equal(before, doc.Bytes()) {
				j.Previous = previous.Attachment
			}
			return j.err
		})
	})
	if !isJournalled || err == nil && result.Previous == nil {
		return err
	}
	return errors.Join(err, config.Update(dirs, func(c *config.Config) error {
		switch {
		case settings.JSON(c.Attachment) != settings.JSON(result): // another edit has followed
		case err != nil:
			c.Attachment = saved
		default:
			c.Attachment.Previous = nil
		}
		return nil
	}))
}

// preview returns the user's settings before and after change, and writes nothing.
func preview(dirs paths.Dirs, change func(*journal)) (before, after []byte, err error) {
	c, err := config.Load(dirs)
	if err != nil {
		return nil, nil, err
	}
	return settings.Preview(dirs, func(doc *settings.Document) error {
		j, err := newJournal(dirs, c, doc)
		if err != nil {
			return err
		}
		change(j)
		return j.err
	})
}

func (j *journal) check(err error) {
	if j.err == nil {
		j.err = err
	}
}

func (j *journal) set(key string, value any) {
	current, raw := j.doc.Raw(key), settings.JSON(value)
	if wrote, ours := j.Wrote[key]; !ours || wrote != current {
		j.Before[key] = current
	}
	j.Wrote[key] = raw
	j.noteVacanciesIn(j.doc, getParentKey(key))
	j.check(j.doc.SetRaw(key, raw))
}

func (j *journal) add(key string, item any) {
	if j.doc.Has(key, item) {
		return
	}
	j.noteVacanciesIn(j.doc, key)
	if raw := settings.JSON(item); !slices.Contains(j.Added[key], raw) {
		j.Added[key] = append(j.Added[key], raw)
	}
	j.check(j.doc.Append(key, item))
}

func getParentKey(key string) string { return key[:max(0, strings.LastIndexByte(key, '.'))] }

// noteVacanciesIn records which of container and its ancestors are absent or empty in doc.
func (j *journal) noteVacanciesIn(doc *settings.Document, container string) {
	for ; ; container = getParentKey(container) {
		_, noted := j.Before[container]
		if text, vacant := doc.Vacancy(container); vacant && !noted {
			j.Before[container] = text
		}
		if container == "" {
			return
		}
	}
}

// restore undoes set, unless someone has changed the key since.
func (j *journal) restore(key string) {
	wrote, ours := j.Wrote[key]
	switch {
	case !ours:
		return
	case j.doc.Raw(key) != wrote:
	case j.Before[key] == "":
		j.check(j.doc.Remove(key))
	default:
		j.check(j.doc.SetRaw(key, j.Before[key]))
	}
	delete(j.Wrote, key)
	delete(j.Before, key)
}

// removeAdded undoes add, but for the items that keep accepts.
func (j *journal) removeAdded(keep func(key, raw string) bool) {
	for key, items := range j.Added {
		j.Added[key] = slices.DeleteFunc(items, func(raw string) bool {
			if keep != nil && keep(key, raw) {
				return false
			}
			j.check(j.doc.RemoveItem(key, json.RawMessage(raw)))
			return true
		})
	}
	maps.DeleteFunc(j.Added, func(_ string, items []string) bool { return len(items) == 0 })
}

// tidy takes away the objects and lists that were made for what has gone, innermost first.
func (j *journal) tidy() {
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(j.Before))) {
		if _, isValue := j.Wrote[key]; isValue {
			continue
		}
		if _, vacant := j.doc.Vacancy(key); vacant {
			j.check(j.doc.Vacate(key, j.Before[key]))
			delete(j.Before, key)
		}
	}
}
