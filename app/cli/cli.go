// Package cli is the paddock command line, one file for each group of commands.
package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"paddock/app/actions"
	"paddock/engine/paths"
)

// app is what every command works with.
type app struct {
	dirs paths.Dirs
}

func (a *app) user() actions.User { return actions.User{Dirs: a.dirs} }

// exitError ends the program with a chosen status, after printing err if there is one.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprintf("exit status %d: %v", e.status, e.err) }

// Main runs the command line in argv, which starts with the program's name, and returns the exit status.
func Main(argv []string) int {
	args := argv[1:]
	if status, isHelper := runHelper(argv[0], args); isHelper {
		return status
	}
	err := execute(args)
	if err == nil {
		return 0
	}
	exit := exitError{status: 1, err: err}
	errors.As(err, &exit)
	if exit.err != nil {
		warn(exit.err.Error())
	}
	return exit.status
}

func execute(args []string) error {
	dirs, err := paths.FromEnv()
	isRun := len(args) > 0 && args[0] == "run"
	if err != nil {
		if isRun {
			return exitError{status: 125, err: err}
		}
		return err
	}
	a := &app{dirs: dirs}
	var root *cobra.Command
	if isRun { // as often as the agent has commands
		root = rootOf(a.runCommand())
	} else {
		root = rootOf(a.commands()...)
	}
	root.SetArgs(args)
	return root.Execute()
}

// version is set by the build.
var version = "devel"

// Root is the whole command tree, from which the man pages and completions are also made.
func Root(dirs paths.Dirs) *cobra.Command { return rootOf((&app{dirs: dirs}).commands()...) }

func rootOf(commands ...*cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:           "paddock",
		Version:       version,
		Short:         "Sandbox a coding agent's commands, approve its hosts and clear its transcripts",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return exitError{status: 2, err: fmt.Errorf("%w\n  see: %s --help", err, cmd.CommandPath())}
	})
	root.AddCommand(commands...)
	return root
}
