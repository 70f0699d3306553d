package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/changes"
)

// writeQuarantinedFile stores a file, and its row in the log if path is set, as version 0.1.0 did.
func (u fencedUser) writeQuarantinedFile(name, path, content string) {
	const log = "~/.local/state/paddock/activity.jsonl"
	file := "~/.local/state/paddock/quarantine/20270107-181021-I35J/" + name
	u.Write(file, content)
	if path == "" {
		return
	}
	rows := ""
	if u.Exists(log) {
		rows = u.Read(log)
	}
	u.Write(log, rows+fmt.Sprintf(`{"v":1,"time":"2027-01-07T18:10:21.370678103Z","project":%q,"command":"echo; sleep","path":%q,"verdict":"deny","reason":%q}`+"\n",
		u.Project, u.Path(path), "it would later run outside the sandbox, and was moved to "+u.Path(file)))
}

func (u fencedUser) listChanges() (all []changes.Change) {
	u.T.Helper()
	testbed.Must(u.T, json.Unmarshal([]byte(u.OK("paddock", "changes", "list", "--json")), &all))
	return all
}

func TestQuarantinedFilesAreListedDiffedRestoredAndDiscarded(t *testing.T) {
	u := newFencedUser(t)
	u.Env = append(u.Env, "XDG_STATE_HOME="+u.Path("~/.local/state"))
	testbed.Contains(t, u.OK("paddock", "changes", "list", "--json"), "[]")
	u.writeQuarantinedFile("4VSIB-.envrc", ".envrc", "export KEPT=1\n\x1b[2J\n")
	u.writeQuarantinedFile("AAAAA-tasks.json", "gone/.vscode/tasks.json", "{}\n")
	u.writeQuarantinedFile("BBBBB-.mcp.json", "", "orphan\n")
	u.Write(".envrc", "export CURRENT=1\n")
	testbed.Contains(t, u.OK("paddock", "changes"), "4VSIB", u.Path(".envrc"), "directory is unknown")
	diff := u.OK("paddock", "changes", "diff", "4vsib")
	testbed.Contains(t, diff, "-export CURRENT=1", "+export KEPT=1")
	testbed.Lacks(t, diff, "\x1b[2J")

	t.Log("the origin outlasts the log")
	u.outside("rm ~/.local/state/paddock/activity.jsonl")
	if result := u.Run("paddock", "changes", "apply", "4VSIB"); result.Status == 0 || u.Read(".envrc") != "export CURRENT=1\n" {
		t.Errorf("applied without confirmation: %v", result)
	}
	u.OK("paddock", "changes", "apply", "4VSIB", "--yes")
	testbed.Contains(t, u.Read(".envrc"), "KEPT")
	testbed.Contains(t, u.OK("paddock", "changes", "diff"), "+export CURRENT=1")

	u.OK("paddock", "changes", "apply", "AAAAA", "--yes")
	testbed.Contains(t, u.Read("gone/.vscode/tasks.json"), "{}")
	u.fails("--to", "changes", "apply", "BBBBB", "--yes")
	u.OK("paddock", "changes", "apply", "BBBBB", "--to", "found.json", "--yes")
	testbed.Contains(t, u.Read("found.json"), "orphan")

	u.fails("no kept file has the ID", "changes", "discard", "ZZZZZ", "--yes")
	if all := u.listChanges(); len(all) != 1 || all[0].Path != u.Path(".envrc") {
		t.Fatalf("expected only the replaced .envrc, got %+v", all)
	}
	u.OK("paddock", "changes", "discard", "--all", "--yes")
	if all := u.listChanges(); len(all) != 0 {
		t.Errorf("left after discard: %+v", all)
	}
	testbed.Contains(t, u.Read(".envrc"), "KEPT")
}
