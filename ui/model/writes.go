package model

import (
	"os"
	"strings"

	"paddock/engine/approval"
	"paddock/engine/plaintext"
)

// Limits on what a notification and a menu show of a change. The window and `paddock pending` show all.
const (
	maxNoteDiffLines = 4
	maxMenuDiffLines = 10
	maxListedWrites  = 3
	maxPathWidth     = 60
)

// Subject names the host or the path of a prompt.
func Subject(p approval.Prompt) string {
	if p.Kind == approval.PathPrompt {
		return formatPromptPath(p, p.Path)
	}
	return Host(p.Destination)
}

// formatPromptPath shortens path, and makes it relative if it is in the prompt's project.
func formatPromptPath(p approval.Prompt, path string) string {
	if p.Project != "" {
		path = strings.TrimPrefix(path, p.Project+"/")
	}
	home, _ := os.UserHomeDir()
	return plaintext.Tail(Path(path, home), maxPathWidth)
}

// Question is the title of a prompt.
func Question(p approval.Prompt) string {
	switch {
	case p.Kind != approval.PathPrompt:
		return T("Allow %s?", Subject(p))
	case p.CommandID == "":
		return T("Allow writes to %s?", formatPromptPath(p, p.Grant))
	}
	return T("Allow a change to %s?", Subject(p))
}

func describeWrites(p approval.Prompt) string {
	var names []string
	for _, write := range p.Writes[:min(len(p.Writes), maxListedWrites)] {
		names = append(names, formatPromptPath(p, write.Path))
	}
	if len(p.Writes) > maxListedWrites {
		names = append(names, T("%d more", len(p.Writes)-maxListedWrites))
	}
	if p.CommandID == "" {
		return T("A command in %s could not write %s, outside the project. Allowing it opens %s for later commands.",
			Project(p.Project), strings.Join(names, ", "), formatPromptPath(p, p.Grant))
	}
	return T("A command in %s wants to change %s. Your answer covers every protected file that this command changes.", Project(p.Project), strings.Join(names, ", "))
}

// Diff returns all that is known of a prompt's changes, as one patch. Its text is not safe to show as it is.
func Diff(p approval.Prompt) string {
	var patch strings.Builder
	for _, write := range p.Writes {
		patch.WriteString("@@ " + strings.TrimSpace(write.Operation+" "+plaintext.Line(write.Path)) + "\n" + write.Diff)
	}
	return patch.String()
}

// listChangedLines returns up to limit added and removed lines, and then says how many it left out.
func listChangedLines(p approval.Prompt, limit int) []string {
	var lines []string
	for line := range strings.Lines(Diff(p)) {
		if line[0] == '+' || line[0] == '-' {
			lines = append(lines, line[:1]+" "+head(plaintext.Line(strings.TrimSpace(line[1:])), 70))
		}
	}
	if len(lines) > limit {
		return append(lines[:limit], T("%d more", len(lines)-limit))
	}
	return lines
}

// listWriteDetails shows the command and its change above the answers in the menu.
func listWriteDetails(p approval.Prompt) []Item {
	if p.Kind != approval.PathPrompt {
		return nil
	}
	var items []Item
	for _, line := range append(wrap(Request(p), 70), listChangedLines(p, maxMenuDiffLines)...) {
		items = append(items, Item{Label: line, Disabled: true})
	}
	return append(items, Item{})
}

func listWriteAnswers(p approval.Prompt, choice func(string, approval.Answer) Item) []Item {
	var items []Item
	if p.Grant != "" || p.IsHoldingWrite() {
		items = append(items, choice(T("Allow once"), approval.Once))
	}
	if p.Grant != "" {
		items = append(items, choice(T("Allow for an hour"), approval.ForAWhile), choice(T("Allow for this project"), approval.ForProject),
			choice(T("Always allow %s", formatPromptPath(p, p.Grant)), approval.Always), Item{})
	}
	return append(items, choice(T("Deny"), approval.Deny), choice(T("Always deny"), approval.AlwaysDeny))
}
