package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"paddock/app/actions"
	"paddock/engine/sandbox"
	"paddock/engine/settings"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "run [flags] -- COMMAND [ARG...]", Short: "Run a command or a whole agent in the sandbox", DisableFlagsInUseLine: true,
		Long: "Run a command with this directory writable, credentials hidden and the proxy as its only way out.\n" +
			"The exit status is the command's: 125 if the sandbox could not start, 126 or 127 if the command could not.",
		Example: "  paddock run -- npm install\n  paddock run -- claude\n  paddock run --publish 3000 -- npm run dev",
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	publish := flags.StringSlice("publish", nil, "make a port inside reachable on the host's loopback, as `[HOST_PORT:]PORT`")
	allowWrite := flags.StringArray("allow-write", nil, "make `PATH` writable for this run")
	allowRead := flags.StringArray("allow-read", nil, "make a hidden `PATH` readable for this run")
	keep := flags.StringArray("env", nil, "pass on a variable though it looks secret, as `NAME` or NAME=VALUE")
	sshAgent := flags.Bool("ssh-agent", false, "let the command sign with your ssh agent, as git over ssh needs")
	learn := flags.Bool("learn", false, "at the end, offer to allow the hosts that were refused")
	run := a.scratchFlags(cmd)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return notStarted(fmt.Errorf("%w\n  see: paddock run --help", err))
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return notStarted(errors.New("there is no command to run\n  for example: paddock run -- npm install"))
		}
		cwd, err := workingDir()
		if err != nil {
			return notStarted(err)
		}
		r := &actions.Run{
			Keep: *keep, AllowRead: *allowRead, AllowWrite: *allowWrite, StderrIsTerminal: isTerminal(os.Stderr),
			Command: sandbox.Command{Args: args, Dir: cwd, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Job: true, OnWarning: warn},
		}
		for _, text := range *publish {
			mapping, err := sandbox.ParsePortMapping(text)
			if err != nil {
				return notStarted(err)
			}
			r.PortMappings = append(r.PortMappings, mapping)
		}
		if *sshAgent {
			if os.Getenv("SSH_AUTH_SOCK") == "" {
				return notStarted(errors.New("no ssh agent is running\n  to start one: eval $(ssh-agent) && ssh-add"))
			}
			r.Sockets = []string{"$SSH_AUTH_SOCK"}
		}
		var learnt lesson
		if *learn {
			r.OnEvent = learnt.note
		}

		exit, err := run(cmd.Context(), r)
		messages, _ := r.Report.Take(exit.Status != 0 && !*learn)
		for _, message := range messages {
			warn(message)
		}
		if *learn && err == nil {
			err = learnt.offer(settings.NewStore(a.dirs), cwd, r.Domains)
		}
		if exit.Interrupted {
			interruptGroup()
		}
		if exit.Status == 0 && err == nil {
			return nil
		}
		return exitError{status: exit.Status, err: err}
	}
	return cmd
}

func notStarted(err error) error { return exitError{status: sandbox.StatusNoSandbox, err: err} }
