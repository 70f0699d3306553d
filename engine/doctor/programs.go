package doctor

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"paddock/engine/hostexec"
)

// testedClaude is the release that Paddock's tests run against.
const testedClaude = "2.1.361"

// System checks what Paddock needs from the machine.
func System(ctx context.Context) []Finding {
	return append(platform(ctx), claudeCode(ctx))
}

// versionOf runs a program and picks the first version number from what it prints.
func versionOf(ctx context.Context, program, flag string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	output, err := hostexec.Command(ctx, program, flag).Output()
	return regexp.MustCompile(`\d+(\.\d+)+`).FindString(string(output)), err
}

func claudeCode(ctx context.Context) Finding {
	version, err := versionOf(ctx, "claude", "--version")
	switch {
	case errors.Is(err, hostexec.ErrUntrusted):
		return outcome("claude-code", "", Warn, err)
	case err != nil:
		return Finding{Level: Warn, Check: "claude-code", Text: "Claude Code is not on PATH", Mend: "the toggle needs it; `paddock run` does not"}
	case slices.Compare(numbers(version), numbers(testedClaude)) < 0:
		return Finding{Level: Warn, Check: "claude-code", Mend: "to update it: claude update",
			Text: fmt.Sprintf("Claude Code %s is older than %s, and may ignore keys that the toggle relies on", version, testedClaude)}
	}
	return outcome("claude-code", "Claude Code "+version, OK, nil)
}

func numbers(version string) []int {
	var all []int
	for _, part := range regexp.MustCompile(`\d+`).FindAllString(version, -1) {
		number, _ := strconv.Atoi(part)
		all = append(all, number)
	}
	return all
}

// memory judges by what Claude Code asks for.
func memory(bytes uint64) Finding {
	f := outcome("memory", fmt.Sprintf("%.1f GB of memory", float64(bytes)/1e9), OK, nil)
	if bytes < 3_900_000_000 {
		f.Level, f.Mend = Warn, "Claude Code asks for 4 GB"
	}
	return f
}
