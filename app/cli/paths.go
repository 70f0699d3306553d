package cli

import (
	"fmt"
	"io"
	"strings"

	"paddock/app/actions"
	"paddock/engine/approval"
	"paddock/engine/plaintext"
	"paddock/ui/model"
)

const pathHelp = "An argument that starts with /, . or ~ is a path, and the answer is about writing it. Any other is a host."

// isPathArgument takes a name such as ".vscode" for a path. ".example.com" is not a valid host pattern either.
func isPathArgument(argument string) bool {
	return argument != "" && strings.ContainsAny(argument[:1], "/.~")
}

func (a *app) ruleOnPath(path string, r actions.Ruling) (err error) {
	r.Cwd, err = workingDir()
	if err != nil {
		return err
	}
	outcome, err := a.user().RuleOnPath(path, r)
	if err != nil {
		return err
	}
	path = plaintext.Line(outcome.Grant.Path)
	switch outcome.Answer {
	case approval.Always:
		say("Allowed writes to %s in %s.", path, a.dirs.UserSettings())
	case approval.ForProject:
		say("Allowed writes to %s for this project.", path)
	case approval.ForAWhile:
		say("Allowed writes to %s for %s.", path, r.Duration)
	case approval.Once:
		if outcome.WasHeld {
			say("Allowed the waiting command to change %s and its other protected files.", path)
		} else {
			say("Allowed writes to %s for five minutes. Run the command again.", path)
		}
	case approval.Deny:
		say("Denied the write to %s; --always makes that permanent.", path)
	default:
		say("Denied writes to %s in %s.", path, a.dirs.UserSettings())
	}
	if outcome.IsUnmountable {
		say("It does not exist, and a sandbox can open only what does. Create it first, or allow the directory that will contain it.")
	}
	return nil
}

func (a *app) revokePath(path string, isDenial bool) error {
	cwd, err := workingDir()
	if err != nil {
		return err
	}
	path, err = a.user().RevokePath(cwd, path, isDenial)
	if err == nil {
		say("Revoked %s for later commands.", plaintext.Line(path))
	}
	return err
}

func printWrites(w io.Writer, p approval.Prompt) {
	if p.CommandID == "" {
		fmt.Fprintln(w, "  The write failed. Allowing it opens", plaintext.Line(p.Grant), "for later commands.")
		return
	}
	for line := range strings.Lines(model.Diff(p)) {
		fmt.Fprintln(w, "   ", plaintext.Line(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")))
	}
}
