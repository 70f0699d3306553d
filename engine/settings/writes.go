package settings

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/engine/config"
	"paddock/engine/paths"
	"paddock/engine/policy"
)

// KeyPathGrants is the key in Paddock's config for the paths that are writable in one project or for a time.
const KeyPathGrants = "pathGrants"

var pathEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// formatListPath returns the entry of a sandbox list that names exactly path.
func formatListPath(dirs paths.Dirs, path string) string {
	if rest, inHome := strings.CutPrefix(path, dirs.Home+"/"); inHome {
		return "~/" + pathEscaper.Replace(rest)
	}
	return pathEscaper.Replace(path)
}

// AllowWrite adds grant.Path to the user's allowWrite, or to Paddock's config if the grant has a project or an end.
func AllowWrite(dirs paths.Dirs, grant config.PathGrant) error {
	if grant.Project == "" && grant.Until.IsZero() {
		return Edit(dirs, func(doc *Document) error { return doc.Append(KeyAllowWrite, formatListPath(dirs, grant.Path)) })
	}
	return config.Update(dirs, func(c *config.Config) error {
		c.PathGrants = slices.DeleteFunc(c.PathGrants, func(old config.PathGrant) bool {
			return old.HasExpired() || old.Path == grant.Path && old.Project == grant.Project && old.Until.IsZero() == grant.Until.IsZero()
		})
		c.PathGrants = append(c.PathGrants, grant)
		return nil
	})
}

// DenyWrite adds path to the user's denyWrite.
func DenyWrite(dirs paths.Dirs, path string) error {
	return Edit(dirs, func(doc *Document) error { return doc.Append(KeyDenyWrite, formatListPath(dirs, path)) })
}

// RevokeWrite removes path from the user's list key, which is KeyAllowWrite or KeyDenyWrite.
// With KeyAllowWrite it also removes the path's grants from Paddock's config. It reports whether anything named path.
func RevokeWrite(dirs paths.Dirs, key, path string) (found bool, err error) {
	err = Edit(dirs, func(doc *Document) (err error) {
		for _, entry := range []string{formatListPath(dirs, path), path} {
			found = found || doc.Has(key, entry)
			err = errors.Join(err, doc.RemoveItem(key, entry))
		}
		return err
	})
	if err != nil || key != KeyAllowWrite {
		return found, err
	}
	err = config.Update(dirs, func(c *config.Config) error {
		count := len(c.PathGrants)
		c.PathGrants = slices.DeleteFunc(c.PathGrants, func(grant config.PathGrant) bool { return grant.Path == path })
		found = found || len(c.PathGrants) < count
		return nil
	})
	return found, err
}

// listGrantRules returns the rules of the config's path grants that hold for the view's project now.
func (v *View) listGrantRules() []policy.PathRule {
	var rules []policy.PathRule
	for _, grant := range v.Config.PathGrants {
		if grant.HasExpired() || grant.Project != "" && grant.Project != v.Dirs.Project(v.Cwd) {
			continue
		}
		text := grant.Path
		if !grant.Until.IsZero() {
			text += " until " + grant.Until.Local().Format(time.TimeOnly)
		}
		source := policy.Source{Scope: policy.User, File: config.Path(v.Dirs), Key: KeyPathGrants}
		rules = append(rules, policy.PathRule{Rule: policy.Rule{Text: text, Source: source}, Effect: policy.Writable, Strength: policy.Listed, Path: filepath.Clean(grant.Path)})
	}
	return rules
}
