package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"paddock/app/control"
	"paddock/app/runner"
	"paddock/app/service"
	"paddock/engine/approval"
	"paddock/engine/attach"
	"paddock/engine/policy"
	"paddock/ui/model"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run the service in the foreground, with no desktop", Args: cobra.NoArgs}
	background := cmd.Flags().Bool("background", false, "end once no session needs the proxy")
	heir := cmd.Flags().Bool("heir", false, "take over from a service that is quitting")
	_ = cmd.Flags().MarkHidden("background")
	_ = cmd.Flags().MarkHidden("heir")
	cmd.RunE = func(*cobra.Command, []string) error {
		role := control.Foreground
		if *heir {
			role = control.Heir
		} else if *background {
			role = control.Background
		}
		stop, release := service.StopSignals()
		defer release()
		s, err := service.Start(a.dirs, role)
		if *background && errors.Is(err, service.ErrRunning) {
			return nil
		}
		if err != nil {
			return err
		}
		narrating, hush := context.WithCancel(stop)
		defer hush()
		if *background {
			control.SignalReady()
		} else {
			say("Serving. Answer prompts with `paddock allow` and `paddock deny`; stop with Ctrl-C.")
			go a.user().Watch(narrating, narrator())
			go func() {
				for fault := range s.Faults() {
					say("%s %s", time.Now().Format(time.TimeOnly), fault)
				}
			}()
		}
		select {
		case <-stop.Done():
		case <-s.Done():
			say("Another Paddock service has taken over.")
		}
		hush()
		return s.Stop()
	}
	return cmd
}

// narrator prints each new prompt and problem once.
func narrator() func(control.State) {
	told := map[string]bool{}
	return func(state control.State) {
		now := map[string]bool{}
		tell := func(key, text string) {
			if now[key] = true; !told[key] {
				say("%s %s", time.Now().Format(time.TimeOnly), text)
			}
		}
		if state.Status.State != attach.StateBroken {
			tell(string(state.Status.State), model.Headline(state.Status))
		}
		for _, p := range state.Status.Problems {
			tell(p.Detail, fmt.Sprintf("%s: %s\n  %s", p.Summary, p.Detail, p.Mend))
		}
		for _, p := range state.Prompts {
			fix := policy.AllowCommand(p.Pattern())
			if p.Kind == approval.PathPrompt {
				fix = runner.FormatAllowCommand(p.Path, p.CommandID != "")
			}
			tell(p.ID, model.Request(p)+"\n  "+fix)
		}
		told = now
	}
}
