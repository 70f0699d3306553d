package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"paddock/app/actions"
	"paddock/engine/approval"
	"paddock/engine/config"
	"paddock/engine/plaintext"
	"paddock/engine/policy"
	"paddock/engine/settings"
	"paddock/ui/model"
)

func (a *app) grantsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "grants", Short: "List the hosts that are allowed or denied, where and until when", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		cwd, err := workingDir()
		if err != nil {
			return err
		}
		grants, err := a.user().Grants(cwd)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(grants)
		case len(grants) == 0:
			say("No host is allowed. Add one with `paddock allow HOST`, or see `paddock preset`.")
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		for _, g := range grants {
			used := "no use logged"
			if !g.LastUsed.IsZero() {
				used = "used " + humanize.Time(g.LastUsed)
			}
			source := plaintext.Line(cmp.Or(g.Rule.Source.File, "the running service"))
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", g.Pattern, model.Lasts(g.Kind, g.Project, g.Until), used, source)
		}
		pathGrants, err := a.user().ListPathGrants()
		for _, grant := range pathGrants {
			scope := model.Lasts(approval.Always, grant.Project, time.Time{})
			if !grant.Until.IsZero() {
				scope = strings.TrimPrefix(scope, "always ") + " until " + grant.Until.Local().Format("Jan 2 15:04")
			}
			fmt.Fprintf(table, "%s\twrites %s\t\t%s\n", plaintext.Line(grant.Path), scope, config.Path(a.dirs))
		}
		return errors.Join(err, table.Flush())
	}
	return cmd
}

func (a *app) revokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke HOST|PATH", Short: "Take back a host's grants and close its connections, or take back a path's", Long: pathHelp, Args: cobra.ExactArgs(1)}
	project := cmd.Flags().Bool("project", false, "only the grant for the current project")
	denial := cmd.Flags().Bool("denial", false, "take it off the deny list instead")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if isPathArgument(args[0]) {
			return a.revokePath(args[0], *denial)
		}
		pattern, err := policy.ParsePattern(args[0])
		if err != nil {
			return err
		}
		cwd, err := workingDir()
		if err != nil {
			return err
		}
		grants, err := a.user().StandingGrants(cwd)
		if err != nil {
			return err
		}
		_, wild := pattern.Wildcard()
		grants = slices.DeleteFunc(grants, func(g actions.Grant) bool {
			_, wildGrant := g.Pattern.Wildcard()
			return !pattern.Covers(g.Pattern) || wild && (!wildGrant || g.Pattern.Host() != pattern.Host()) ||
				*denial != (g.Verdict == policy.Deny) || g.Verdict == policy.Ask || *project && g.Project != a.dirs.Project(cwd)
		})
		return a.revoke(cwd, pattern, grants)
	}
	return cmd
}

func (a *app) revoke(cwd string, pattern policy.Pattern, grants []actions.Grant) (err error) {
	for _, g := range grants {
		if failed := a.user().Revoke(g); failed != nil {
			err = errors.Join(err, failed)
		} else {
			say("Revoked %s (%s).", g.Pattern, model.Lasts(g.Kind, g.Project, g.Until))
		}
	}
	view, viewErr := settings.NewStore(a.dirs).View(cwd)
	if err = cmp.Or(err, viewErr); err != nil {
		return err
	}
	d := view.Network().Decide(pattern.Example())
	switch {
	case len(grants) == 0 && d.Verdict == policy.Deny && d.Rule.Text != "":
		return fmt.Errorf("%s has no grant: it is %s\n  to lift a denial: paddock revoke --denial HOST", pattern, d.Why())
	case len(grants) == 0 && d.Verdict == policy.Allow:
		return fmt.Errorf("%s has no grant of its own: it is %s\n  revoke that, or use `paddock deny --always`", pattern, d.Why())
	case len(grants) == 0:
		return fmt.Errorf("%s has no such grant\n  see: paddock grants", pattern)
	case d.Verdict == policy.Allow:
		say("It is %s.", d.Why())
	}
	return nil
}

func (a *app) presetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "preset [NAME...]", Short: "List the presets for npm, PyPI, Go, crates and GitHub, or allow their hosts"}
	asJSON, consent := jsonFlag(cmd), consentFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		presets := policy.Presets()
		if len(names) == 0 && *asJSON {
			return printJSON(presets)
		}
		if len(names) == 0 {
			for _, p := range presets {
				say("%s: %s\n  %s", p.Name, p.About, joinHosts(p.Hosts))
			}
			say("To allow one's hosts: paddock preset NAME")
			return nil
		}
		var chosen policy.Preset
		for _, name := range names {
			i := slices.IndexFunc(presets, func(p policy.Preset) bool { return strings.EqualFold(p.Name, name) })
			if i < 0 {
				return fmt.Errorf("there is no preset named %.80q\n  see: paddock preset", name)
			}
			chosen.Hosts = append(chosen.Hosts, presets[i].Hosts...)
		}
		return a.addPreset(chosen, consent)
	}
	return cmd
}

func (a *app) addPreset(preset policy.Preset, consent *consent) error {
	hosts, err := a.user().NewHosts("", preset.Hosts)
	if err != nil {
		return err
	}
	if len(hosts) == 0 {
		say("Those hosts are already allowed.")
		return nil
	}
	before, after, err := settings.Preview(a.dirs, settings.Allowing(hosts...))
	if err != nil {
		return err
	}
	printDiff(a.dirs.UserSettings(), before, after)
	if agreed, err := consent.given("Allow these hosts?"); !agreed {
		return err
	}
	if err = a.user().AddPreset(preset); err == nil {
		say("Allowed %s.", joinHosts(hosts))
	}
	return err
}

func joinHosts(hosts []policy.Pattern) string {
	var names []string
	for _, host := range hosts {
		names = append(names, host.String())
	}
	return strings.Join(names, ", ")
}

// noteUnlisted says so when a token or a request rule is for a host that commands cannot reach yet.
func (a *app) noteUnlisted(hosts ...policy.Pattern) {
	cwd, _ := workingDir()
	missing, _ := a.user().NewHosts(cwd, hosts)
	for _, host := range missing {
		say("%s is not on the allowlist yet; %s", host, policy.AllowCommand(host))
	}
}
