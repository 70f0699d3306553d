package model

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"paddock/engine/activity"
	"paddock/engine/approval"
	"paddock/engine/plaintext"
	"paddock/engine/policy"
)

// Lasts says what kind of grant something is.
func Lasts(kind approval.Answer, project string, until time.Time) string {
	text := cmp.Or(map[approval.Answer]string{
		approval.Always: "allowed", approval.ForProject: "allowed", approval.ForAWhile: "allowed",
		approval.Once: "allowed once,", approval.AlwaysDeny: "denied",
	}[kind], "asks")
	switch {
	case project != "":
		return text + " in " + plaintext.Line(project)
	case !until.IsZero():
		return text + " until " + until.Local().Format("Jan 2 15:04")
	}
	return "always " + text
}

// LogLine is a row of the log as one line of text.
func LogLine(row activity.Row) string {
	verdict, target := "blocked", row.Path
	if row.Host != "" {
		target = policy.Destination{Host: row.Host, Port: row.Port}.String()
	}
	parts := []string{target}
	if row.Verdict == policy.Allow {
		verdict = "allowed"
	}
	if row.Verdict == policy.Allow && row.Path == "" {
		parts = append(parts, fmt.Sprintf("sent %s, received %s", humanize.Bytes(uint64(row.Sent)), humanize.Bytes(uint64(row.Received))))
	}
	if row.Open {
		parts[len(parts)-1] += " so far"
	}
	parts = append(parts, row.Why(), "in "+Project(row.Project))
	if row.Command != "" {
		parts = append(parts, "$ "+head(row.Command, 80))
	}
	return row.Time.Local().Format(time.DateTime) + "  " + verdict + "  " + plaintext.Line(strings.Join(parts, "  "))
}
