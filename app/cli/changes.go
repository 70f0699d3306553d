package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"paddock/engine/changes"
	"paddock/engine/plaintext"
)

func (a *app) changesCommand() *cobra.Command {
	cmd := a.changesListCommand("changes", "Review the files that were kept out of a project")
	cmd.AddCommand(a.changesListCommand("list", "List the kept files"), a.changesDiffCommand(), a.changesApplyCommand(), a.changesDiscardCommand())
	return cmd
}

func (a *app) changesListCommand(name, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		all, err := a.user().ListChanges()
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(all)
		case len(all) == 0:
			say("Nothing is kept for review.")
			return nil
		}
		return printKeptFiles(all)
	}
	return cmd
}

func printKeptFiles(all []changes.Change) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, change := range all {
		path := cmp.Or(change.Path, filepath.Base(change.File)+" (its directory is unknown)")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", plaintext.Line(change.ID), change.Time.Format(time.DateTime), humanize.Bytes(uint64(change.Bytes)), plaintext.Line(path))
	}
	return table.Flush()
}

func (a *app) changesDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use: "diff [ID...]", Short: "Show what applying each kept file would change",
		RunE: func(_ *cobra.Command, ids []string) error {
			selected, err := a.user().FindChanges(ids)
			for _, change := range selected {
				err = errors.Join(err, a.printChangeDiff(change))
			}
			return err
		},
	}
}

func (a *app) printChangeDiff(change changes.Change) error {
	current, kept, err := a.user().ReadChange(change)
	name := plaintext.Line(cmp.Or(change.Path, change.File))
	switch {
	case err != nil:
		return err
	case current == kept:
		say("%s: %s has the same content.", change.ID, name)
	default:
		say("%s:\n%s", change.ID, diffText(name, []byte(current), []byte(kept)))
	}
	return nil
}

func (a *app) changesApplyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "apply ID", Aliases: []string{"restore"}, Short: "Put a kept file back, and keep the file that it replaces", Args: cobra.ExactArgs(1)}
	destination := cmd.Flags().String("to", "", "restore it to this `PATH` instead")
	consent := consentFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, ids []string) error {
		selected, err := a.user().FindChanges(ids)
		if err != nil {
			return err
		}
		change := selected[0]
		if *destination != "" {
			change.Path, err = filepath.Abs(*destination)
		}
		if err != nil {
			return err
		}
		if err := a.printChangeDiff(change); err != nil {
			warn("cannot show the change: " + err.Error())
		}
		if ok, err := consent.given("A sandboxed command may have written this, and it will run unconfined. Apply it?"); !ok {
			return err
		}
		displacedID, err := a.user().ApplyChange(change)
		if displacedID != "" {
			say("The previous file is kept as %s.", displacedID)
		}
		if err == nil {
			say("Restored %s.", plaintext.Line(change.Path))
		}
		return err
	}
	return cmd
}

func (a *app) changesDiscardCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "discard [ID...]", Short: "Delete kept files"}
	all := cmd.Flags().Bool("all", false, "every kept file")
	consent := consentFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, ids []string) error {
		if *all == (len(ids) > 0) {
			return errors.New("name the IDs from `paddock changes`, or pass --all, and not both")
		}
		selected, err := a.user().FindChanges(ids)
		if err := cmp.Or(err, printKeptFiles(selected)); err != nil {
			return err
		}
		if ok, err := consent.given("Delete these?"); !ok {
			return err
		}
		for _, change := range selected {
			if err := a.user().DiscardChange(change); err != nil {
				return err
			}
		}
		say("Discarded %d.", len(selected))
		return nil
	}
	return cmd
}
