package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"paddock/engine/permission"
	"paddock/engine/plaintext"
	"paddock/engine/policy"
)

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain TARGET", Short: "Say what happens to a host, a path, a variable or a tool call, and by which rule", Args: cobra.ExactArgs(1),
		Example: "  paddock explain registry.npmjs.org\n  paddock explain ~/.ssh/id_ed25519\n  paddock explain DATABASE_URL\n  paddock explain 'Bash(npm run build)'",
	}
	asJSON := jsonFlag(cmd)
	modes := []string{"default", "acceptEdits", "dontAsk", "bypassPermissions"}
	mode := cmd.Flags().String("mode", "", "the permission mode, if not the settings': "+strings.Join(modes, ", "))
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *mode != "" && !slices.Contains(modes, *mode) {
			return fmt.Errorf("%q is not a mode: use one of %s", *mode, strings.Join(modes, ", "))
		}
		cwd, err := workingDir()
		if err != nil {
			return err
		}
		e, err := a.user().Explain(cwd, args[0], *mode)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(e)
		}
		say("%s", plaintext.Line(e.Subject))
		if e.Write != nil {
			say("  read   %s: %s\n  write  %s: %s", e.Decision, e.Why, e.Write.Decision, e.Write.Why)
			return nil
		}
		say("  %s: %s", e.Decision, plaintext.Line(e.Why))
		if e.Mend != "" {
			say("  %s", e.Mend)
		}
		when := map[policy.Verdict]string{policy.Allow: "it runs", policy.Ask: "after a prompt, it runs"}[e.Decision]
		switch {
		case when == "":
		case e.Runs == permission.Excluded:
			say("  %s outside the sandbox: excluded by \"%s\" in %s", when, plaintext.Line(e.ExcludedBy.Text), e.ExcludedBy.Source.File)
		case e.Runs != "":
			say("  %s %s", when, e.Runs)
		}
		return nil
	}
	return cmd
}
