package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"paddock/engine/config"
	"paddock/engine/paths"
	"paddock/engine/policy"
)

// KeyProjectDomains is the key in Paddock's config for the hosts allowed in one project.
const KeyProjectDomains = "projectDomains"

// CheckAllowable says why allowing pattern for work in cwd would be unsafe or would have no effect.
func CheckAllowable(dirs paths.Dirs, cwd string, pattern policy.Pattern) error {
	if !pattern.HasOneOwner() {
		return fmt.Errorf("%s covers sites that anyone can register: name a host, or a wildcard below one domain", pattern)
	}
	store := NewStore(dirs)
	view, err := store.View(cwd)
	if err != nil {
		// The entry goes into the user's own files. The project's connections stay refused until its settings are valid.
		view, err = store.View("")
	}
	if err != nil {
		return err
	}
	if closed := view.Network().Closed; closed != nil {
		return errors.New(closed.Why() + "\n  " + closed.Mend)
	}
	d := view.Network().Decide(pattern.Example())
	if d.Verdict == policy.Deny && d.Rule.Text != "" {
		return fmt.Errorf("%s is %s, and that beats any allow\n  remove that entry first", pattern, d.Why())
	}
	if d.Verdict == policy.Deny && pattern.Example().IsLocalhost() {
		return fmt.Errorf("%s is allowed by its address, not its name\n  %s", pattern, d.Mend)
	}
	return nil
}

// AllowDomain adds pattern to the user's allowedDomains.
func AllowDomain(dirs paths.Dirs, pattern policy.Pattern) error {
	return Edit(dirs, Allowing(pattern))
}

// Allowing is the change that adds patterns to allowedDomains.
func Allowing(patterns ...policy.Pattern) func(*Document) error {
	return func(doc *Document) error {
		for _, pattern := range patterns {
			if err := doc.Append(KeyAllowedDomains, pattern.String()); err != nil {
				return err
			}
		}
		return nil
	}
}

// DenyDomain adds pattern to the user's deniedDomains.
func DenyDomain(dirs paths.Dirs, pattern policy.Pattern) error {
	return Edit(dirs, func(doc *Document) error { return doc.Append(KeyDeniedDomains, pattern.String()) })
}

// AllowDomainInProject allows pattern in one project. It goes into Paddock's
// config, because replacing a project's settings file would unprotect it.
func AllowDomainInProject(dirs paths.Dirs, project string, pattern policy.Pattern) error {
	if project == "" {
		return errors.New("the project that asked is not known: choose another answer")
	}
	return config.Update(dirs, func(c *config.Config) error {
		if c.ProjectDomains == nil {
			c.ProjectDomains = map[string][]string{}
		}
		if !slices.Contains(c.ProjectDomains[project], pattern.String()) {
			c.ProjectDomains[project] = append(c.ProjectDomains[project], pattern.String())
		}
		return nil
	})
}

// RemoveDomain takes an entry out of the user's settings, or out of the hosts allowed in project.
func RemoveDomain(dirs paths.Dirs, project string, rule policy.Rule) error {
	switch {
	case rule.Source.Scope == policy.User:
		return Edit(dirs, func(doc *Document) error {
			if json.Valid([]byte(rule.Text)) && rule.Text[0] == '{' {
				return doc.RemoveItem(rule.Source.Key, json.RawMessage(rule.Text))
			}
			return doc.RemoveItem(rule.Source.Key, rule.Text)
		})
	case rule.Source.Key == KeyProjectDomains:
		return config.Update(dirs, func(c *config.Config) error {
			if left := slices.DeleteFunc(c.ProjectDomains[project], func(d string) bool { return d == rule.Text }); len(left) > 0 {
				c.ProjectDomains[project] = left
			} else {
				delete(c.ProjectDomains, project)
			}
			return nil
		})
	case rule.Source.Scope == policy.Managed:
		return fmt.Errorf("%q is your organisation's, in %s\n  ask your administrator to remove it", rule.Text, rule.Source.File)
	}
	return fmt.Errorf("%q is in %s, which Paddock does not edit\n  remove it there", rule.Text, rule.Source.File)
}
