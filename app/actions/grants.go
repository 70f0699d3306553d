package actions

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"paddock/app/control"
	"paddock/app/service"
	"paddock/engine/activity"
	"paddock/engine/approval"
	"paddock/engine/config"
	"paddock/engine/policy"
	"paddock/engine/settings"
)

// Grant is one standing answer about a host, wherever it is kept.
type Grant struct {
	Pattern policy.Pattern `json:"host"`
	Verdict policy.Verdict `json:"verdict"`
	// Kind is Always, ForProject, ForAWhile, Once or AlwaysDeny; empty for an ask rule.
	Kind     approval.Answer `json:"kind,omitempty"`
	Rule     policy.Rule     `json:"rule"` // as written, with its source
	Project  string          `json:"project,omitempty"`
	Until    time.Time       `json:"until,omitzero"`
	LastUsed time.Time       `json:"lastUsed,omitzero"` // zero if the log shows no use
	// Revocable is false for what the organisation or a project's own files say.
	Revocable bool `json:"revocable"`
}

// Grants lists the user's, the organisation's, the temporary and every
// project's grants, sorted by host. With a cwd it adds that project's own settings.
func (u User) Grants(cwd string) ([]Grant, error) {
	grants, err := u.StandingGrants(cwd)
	if err != nil {
		return nil, err
	}
	type use struct {
		rule    policy.Rule
		project string
	}
	last := map[use]time.Time{}
	err = activity.Open(u.Dirs).Visit(func(row activity.Row) {
		if row.Time.After(last[use{row.Rule, row.Project}]) {
			last[use{row.Rule, row.Project}] = row.Time
			if row.Time.After(last[use{row.Rule, ""}]) {
				last[use{row.Rule, ""}] = row.Time
			}
		}
	})
	for i, g := range grants {
		grants[i].LastUsed = last[use{g.Rule, g.Project}]
	}
	return grants, err
}

// StandingGrants is Grants without LastUsed, which takes a read of the whole log.
func (u User) StandingGrants(cwd string) ([]Grant, error) {
	view, err := settings.NewStore(u.Dirs).View(cwd)
	if err != nil {
		return nil, err
	}
	state, err := u.State()
	if err != nil {
		return nil, err
	}
	grants := []Grant{}
	for _, r := range view.DomainRules() {
		if r.Err != nil || r.Source.Key == settings.KeyProjectDomains {
			continue
		}
		g := Grant{Pattern: r.Pattern, Verdict: r.Verdict, Rule: r.Rule, Revocable: r.Source.Scope == policy.User}
		g.Kind = map[policy.Verdict]approval.Answer{policy.Allow: approval.Always, policy.Deny: approval.AlwaysDeny}[r.Verdict]
		if r.Source.Scope.InProject() {
			g.Project = u.Dirs.Project(cwd)
		}
		grants = append(grants, g)
	}
	source := policy.Source{Scope: policy.Paddock, File: config.Path(u.Dirs), Key: settings.KeyProjectDomains}
	for _, project := range slices.Sorted(maps.Keys(view.Config.ProjectDomains)) {
		for _, domain := range view.Config.ProjectDomains[project] {
			if pattern, err := policy.ParsePattern(domain); err == nil {
				grants = append(grants, Grant{
					Pattern: pattern, Verdict: policy.Allow, Kind: approval.ForProject,
					Rule: policy.Rule{Text: domain, Source: source}, Project: project, Revocable: true,
				})
			}
		}
	}
	for _, g := range state.Grants {
		kind := approval.ForAWhile
		if len(g.Sessions) > 0 {
			kind = approval.Once
		}
		grants = append(grants, Grant{Pattern: g.Pattern, Verdict: policy.Allow, Kind: kind, Rule: g.Rule(), Until: g.Until, Revocable: true})
	}
	slices.SortStableFunc(grants, func(a, b Grant) int { return cmp.Compare(a.Pattern.Host(), b.Pattern.Host()) })
	return grants, nil
}

// Revoke takes back one of Grants. Within a second every proxy, a run's too,
// closes the connections that nothing else allows.
func (u User) Revoke(g Grant) error {
	_, err := u.call(control.Request{Op: control.OpRevoke, Pattern: g.Pattern, Rule: g.Rule})
	switch {
	case g.Until.IsZero():
		return settings.RemoveDomain(u.Dirs, g.Project, g.Rule)
	case errors.Is(err, control.ErrNoService):
		return service.RevokeSaved(u.Dirs, g.Rule)
	}
	return err
}

// NewHosts returns those of hosts that the settings for cwd do not allow yet,
// or why one of them cannot be allowed.
func (u User) NewHosts(cwd string, hosts []policy.Pattern) ([]policy.Pattern, error) {
	view, err := settings.NewStore(u.Dirs).View(cwd)
	if err != nil {
		return nil, err
	}
	var missing []policy.Pattern
	for _, host := range hosts {
		if view.Network().Decide(host.Example()).Verdict == policy.Allow {
			continue
		}
		if err := settings.CheckAllowable(u.Dirs, cwd, host); err != nil {
			return nil, err
		}
		missing = append(missing, host)
	}
	return missing, nil
}

// AddPreset allows the hosts of one of policy.Presets in the user's settings.
func (u User) AddPreset(preset policy.Preset) error {
	hosts, err := u.NewHosts("", preset.Hosts)
	if err != nil {
		return err
	}
	return settings.Edit(u.Dirs, settings.Allowing(hosts...))
}
