package cli

import (
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"paddock/app/actions"
	"paddock/engine/approval"
	"paddock/engine/plaintext"
	"paddock/engine/policy"
	"paddock/engine/settings"
)

func (a *app) pendingCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pending", Short: "List waiting and missed prompts", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		state, err := a.user().State()
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(state.Prompts)
		case !state.Status.Service:
			say("No prompts: the service is not running. Start the tray, or run `paddock serve`.")
		case len(state.Prompts) == 0:
			say("No prompts.")
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		for _, p := range state.Prompts {
			when := fmt.Sprintf("waiting, %.0f s left", time.Until(p.Deadline).Seconds())
			if p.Lost {
				when = "approval removed by another program"
			} else if p.Missed {
				when = "missed at " + p.Raised.Format("15:04")
			}
			subject := p.String()
			if p.Kind == approval.PathPrompt {
				subject = plaintext.Line(p.Path)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", subject, when, plaintext.Line(p.Project), plaintext.Line(p.Command))
			if p.Kind == approval.PathPrompt {
				printWrites(table, p)
			}
			if p.Warning != "" {
				fmt.Fprintln(table, "  Careful:", plaintext.Line(p.Warning))
			}
			if p.Wildcard != (policy.Pattern{}) {
				fmt.Fprintln(table, "  Or, for", p.Wildcard.String()+",", policy.AllowCommand(p.Wildcard))
			}
		}
		return table.Flush()
	}
	return cmd
}

func (a *app) allowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "allow HOST|PATH", Short: "Answer a prompt with yes, or allow a host or a write to a path", Long: pathHelp, Args: cobra.ExactArgs(1)}
	once := cmd.Flags().Bool("once", false, "only for the command or session that asked, or for five minutes")
	duration := cmd.Flags().Duration("for", 0, "only for this long, such as 1h")
	project := cmd.Flags().Bool("project", false, "only in the current project")
	cmd.MarkFlagsMutuallyExclusive("once", "for", "project")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ruling := actions.Ruling{Answer: approval.Always, Duration: *duration}
		switch {
		case *once:
			ruling.Answer = approval.Once
		case *project:
			ruling.Answer = approval.ForProject
		case *duration > 0:
			ruling.Answer = approval.ForAWhile
		case cmd.Flags().Changed("for"):
			return errors.New("--for needs a time above zero, such as 30m or 1h")
		}
		return a.rule(args[0], ruling)
	}
	return cmd
}

func (a *app) denyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "deny HOST|PATH", Short: "Answer a prompt with no, or deny a host or a write to a path", Long: pathHelp, Args: cobra.ExactArgs(1)}
	always := cmd.Flags().Bool("always", false, "add it to the deny list even if a prompt is open")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *always {
			return a.rule(args[0], actions.Ruling{Answer: approval.AlwaysDeny})
		}
		return a.rule(args[0], actions.Ruling{Answer: approval.Deny})
	}
	return cmd
}

func (a *app) rule(host string, r actions.Ruling) (err error) {
	if isPathArgument(host) {
		return a.ruleOnPath(host, r)
	}
	if r.Pattern, err = policy.ParsePattern(host); err != nil {
		return err
	}
	if r.Cwd, err = workingDir(); err != nil {
		return err
	}
	outcome, err := a.user().Rule(r)
	if err != nil {
		return err
	}
	for _, entry := range outcome.Entries {
		switch outcome.Answer {
		case approval.Always:
			say("Allowed %s in %s.", entry, a.dirs.UserSettings())
		case approval.ForProject:
			say("Allowed %s for %s.", entry, plaintext.Line(outcome.Project))
		case approval.ForAWhile:
			say("Allowed %s until %s.", entry, time.Now().Add(r.Duration).Format("Jan 2 15:04"))
		case approval.Once:
			say("Allowed %s once.", entry)
		case approval.Deny:
			say("Denied %s. It will not ask again for ten minutes; --always makes that permanent.", entry)
		case approval.AlwaysDeny:
			say("Denied %s in %s.", entry, a.dirs.UserSettings())
		}
	}
	if view, err := settings.NewStore(a.dirs).View(r.Cwd); err == nil && outcome.Answer == approval.Always {
		if d := view.Network().Decide(outcome.Entries[0].Example()); d.Verdict == policy.Ask && d.Rule.Text != "" {
			say("It will still prompt, since it is %s.", d.Why())
		}
	}
	return nil
}
