package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"paddock/engine/plaintext"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
)

func (a *app) psCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ps", Short: "List the running sandboxes and their ports", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		sandboxes, err := a.user().ListSandboxes()
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(sandboxes)
		case len(sandboxes) == 0:
			say("No sandbox is running.")
			return nil
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tPROJECT\tSTARTED\tPORTS\tCOMMAND")
		for _, s := range sandboxes {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.60s\n", s.ID, plaintext.Line(s.Project), humanize.Time(s.Started), formatPorts(s.Ports), plaintext.Line(s.Command))
		}
		return table.Flush()
	}
	return cmd
}

func formatPorts(ports []sessions.Port) string {
	var texts []string
	for _, port := range ports {
		text := fmt.Sprint(port.Port)
		if port.HostPort != 0 {
			text = fmt.Sprintf("127.0.0.1:%d->%d", port.HostPort, port.Port)
		}
		texts = append(texts, text)
	}
	return cmp.Or(strings.Join(texts, ", "), "-")
}

func (a *app) execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "exec ID [-- COMMAND [ARG...]]", Short: "Run a command, or a shell, in a running sandbox", DisableFlagsInUseLine: true,
		Long:    "Run a command in a sandbox that `paddock ps` lists, with its files, /tmp, ports and proxy.\nThe exit status is as for `paddock run`.",
		Example: "  paddock exec 3f2a9c1b\n  paddock exec 3f2a9c1b -- curl localhost:3000",
	}
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return notStarted(errors.New("name a sandbox\n  to list them: paddock ps"))
		}
		command := args[1:]
		if len(command) > 0 && command[0] == "--" {
			command = command[1:]
		}
		if len(command) == 0 {
			command = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
		}
		cwd, _ := workingDir() // without one, the command starts in the sandbox's directory
		status, err := a.user().Exec(args[0], cwd, command)
		if status == 0 && err == nil {
			return nil
		}
		return exitError{status: status, err: err}
	}
	return cmd
}

func (a *app) publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "publish [HOST_PORT:]PORT", Short: "Make a port of this project's running sandbox reachable on the host's loopback", Args: cobra.ExactArgs(1),
		Example: "  paddock publish 3000\n  paddock publish 8080:3000",
	}
	id := cmd.Flags().String("sandbox", "", "the `ID` of the sandbox, if this project has several")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		mapping, err := sandbox.ParsePortMapping(args[0])
		if err != nil {
			return err
		}
		target, err := a.findSandbox(*id, mapping.Port)
		if err != nil {
			return err
		}
		port, err := a.user().Publish(target.ID, mapping)
		if err != nil {
			return err
		}
		say("Published port %d of sandbox %s at %s until the sandbox ends.", port.Port, target.ID, port.GetURL())
		if !port.Listening {
			say("Nothing listens on that port inside yet.")
		}
		return nil
	}
	return cmd
}

func (a *app) findSandbox(id string, port uint16) (sessions.Sandbox, error) {
	if id != "" {
		return a.user().FindSandbox(id)
	}
	cwd, err := workingDir()
	if err != nil {
		return sessions.Sandbox{}, err
	}
	return a.user().FindProjectSandbox(cwd, port)
}
