package doctor

import (
	"context"
	"runtime"
	"strings"

	"paddock/engine/paths"
)

// FindFallbackReason tests Paddock's sandbox, and says why the toggle must use Claude Code's own instead. It returns "" if it need not.
func FindFallbackReason(ctx context.Context, dirs paths.Dirs) string {
	if runtime.GOOS != "linux" {
		return "Paddock's session sandbox needs Linux"
	}
	for _, finding := range Prove(ctx, dirs) {
		if finding.Level == Fail {
			cause, _, _ := strings.Cut(finding.Text, "\n")
			return "Paddock's own failed its self-test: " + cause
		}
	}
	return ""
}
