package cli

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/spf13/cobra"

	"paddock/app/control"
	"paddock/engine/attach"
	"paddock/engine/plaintext"
	"paddock/ui/model"
)

func (a *app) onCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "on", Short: "Sandbox the commands and tools of a plain `claude`", Args: cobra.NoArgs}
	autoAllow := cmd.Flags().Bool("auto-allow", false, "let sandboxed commands run without asking")
	port := cmd.Flags().Uint16("port", 0, "move the proxy to this port")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not offer auto-allow mode")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		before, err := a.user().State()
		if err != nil {
			return err
		}
		options := attach.Options{Port: int(*port)}
		if cmd.Flags().Changed("auto-allow") {
			options.AutoAllow = autoAllow
		}
		note, err := a.user().TurnOn(options)
		if err != nil {
			return err
		}
		if before.Status.OfferAutoAllow && options.AutoAllow == nil {
			if *yes || !interactive() {
				say("To let sandboxed commands run without asking (auto-allow mode): paddock on --auto-allow")
			} else if askYesNo("Let sandboxed commands run without asking (auto-allow mode)?") {
				if err := a.user().SetAutoAllow(true); err != nil {
					return err
				}
			}
		}
		if note != "" {
			say("%s", note)
		}
		return a.printStatus()
	}
	return cmd
}

func (a *app) offCommand() *cobra.Command {
	return &cobra.Command{
		Use: "off", Short: "Turn that off, and restore your settings", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := a.user().TurnOff(); err != nil {
				return err
			}
			return a.printStatus()
		},
	}
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show what is in force", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		state, err := a.inspectProject()
		if err != nil {
			return err
		}
		if !*asJSON {
			printState(state)
			return checkReadable(state.Status)
		}
		return cmp.Or(printJSON(struct {
			attach.Status
			Settings string `json:"settings"`
			PID      int    `json:"pid,omitempty"`
			Pending  int    `json:"pending"`
		}{state.Status, a.dirs.UserSettings(), state.PID, len(state.Prompts)}), checkReadable(state.Status))
	}
	return cmd
}

// checkReadable fails if a settings file is invalid, because what is in force is then unknown.
func checkReadable(status attach.Status) error {
	if slices.ContainsFunc(status.Problems, func(p attach.Problem) bool { return p.Kind == attach.Unreadable }) {
		return exitError{status: 1}
	}
	return nil
}

func (a *app) inspectProject() (control.State, error) {
	cwd, _ := workingDir() // without one, only the user's settings count
	return a.user().InspectProject(cwd)
}

func (a *app) printStatus() error {
	state, err := a.inspectProject()
	if err == nil {
		printState(state)
	}
	return err
}

func printState(state control.State) {
	status := state.Status
	say("%s", model.Headline(status))
	for _, problem := range status.Problems {
		say("\n%s: %s\n  %s", problem.Summary, problem.Detail, problem.Mend)
	}
	if status.State == attach.StateOn {
		say("  sandbox   %s", model.DescribeEngine(status.Engine))
		if status.Kind == attach.EngineBuiltin {
			say("  proxy     127.0.0.1:%d", status.Port)
		}
		say("  commands  %s", model.Modes(status))
		say("  outside   %s", model.Outside)
		if !status.Service {
			say("  prompts   none: no service is running, so an unlisted host is refused; start the tray, or run: paddock serve")
		}
	}
	if status.Locked != "" && !status.Wanted {
		say("  locked: %s", status.Locked)
	}
	for _, session := range status.Sessions {
		say("  session   %s (pid %d): %s", plaintext.Line(session.Cwd), session.PID, model.Protection(session))
	}
	if count := len(status.Sandboxes); count > 0 {
		say("  running   %s: see `paddock ps`", english.Plural(count, "sandbox", "sandboxes"))
	}
	if count := len(state.Prompts); count > 0 {
		say("  prompts   %d: see `paddock pending`", count)
	}
}

func (a *app) uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "uninstall", Short: "Undo Paddock's changes to settings.json; approved domains stay", Args: cobra.NoArgs}
	consent := consentFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		before, after, err := attach.PreviewUninstall(a.dirs)
		if err != nil {
			return errors.Join(errors.New("nothing was changed"), err)
		}
		if bytes.Equal(before, after) {
			if say("%s holds nothing of Paddock's.", a.dirs.UserSettings()); consent.dryRun {
				return nil
			}
			return attach.Uninstall(a.dirs)
		}
		printDiff(a.dirs.UserSettings(), before, after)
		if ok, err := consent.given("Make this change?"); !ok {
			return err
		}
		if err := attach.Uninstall(a.dirs); err != nil {
			return err
		}
		say("Restored %s. The domains you approved are still there.", a.dirs.UserSettings())
		return nil
	}
	return cmd
}
