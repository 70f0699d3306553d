package runner

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/app/control"
	"paddock/engine/approval"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox"
)

const (
	// maxOffers bounds the prompts for the outside writes of one command.
	maxOffers = 3
	// maxOutsideWrites bounds the denials that are kept until the command's result is known.
	maxOutsideWrites = 20
)

// outsideWrite is a denied write outside the writable directories.
type outsideWrite struct {
	request sandbox.WriteRequest
	// grant is the path that would allow it, or "" if Paddock offers none.
	grant string
}

// recordOutsideWrite logs a denied write outside the project. It selects a grant unless a rule is about that very path.
func (h *WriteHandler) recordOutsideWrite(request sandbox.WriteRequest) {
	if isOptionalWrite(request.Path) {
		return
	}
	write := outsideWrite{request: request}
	access := h.Location.Evaluate(request.Path)
	switch existing := findExistingAncestor(request.Path); {
	case access.Effect != policy.Readable && access.By.Strength != policy.Fallback:
		write.request.Decision = h.explainDenial(request)
	case isWritableByUser(existing):
		write.grant = h.selectGrant(request, existing)
	default:
		write.request.Decision.Mend = "your own account cannot write there either"
	}
	if write.grant != "" {
		write.request.Decision.Mend = FormatAllowCommand(write.grant, false)
		if h.IsWrappedAgent {
			write.request.Decision.Mend += "; " + approval.RestartWarning
		}
	}
	h.log(request.Path, write.request.Decision)
	h.mu.Lock()
	defer h.mu.Unlock()
	// The latest are kept, since the write that ends a command is its last.
	h.outsideWrites = append(h.outsideWrites[max(0, len(h.outsideWrites)+1-maxOutsideWrites):], write)
}

// isOptionalWrite reports whether path is one that a common tool writes on every run, and works without.
func isOptionalWrite(path string) bool {
	return strings.Contains(path+"/", "/__pycache__/") || strings.Contains(path+"/", "/go/telemetry/")
}

func findExistingAncestor(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			break
		}
	}
	return path
}

// selectGrant returns the narrowest path whose grant lets the command succeed. existing is request.Path or its nearest existing ancestor.
// It is a directory where that is safe, because programs create, rename and remove files beside the one that they write.
func (h *WriteHandler) selectGrant(request sandbox.WriteRequest, existing string) string {
	dirs := h.runner.Store.Dirs()
	isTooWide := func(dir string) bool {
		sharedDirs := []string{".config", ".local/share", ".local/state", ".cache", "Library/Application Support"}
		return paths.Within(h.requester.Project, dir) || slices.ContainsFunc(sharedDirs, func(name string) bool {
			return paths.Within(filepath.Join(paths.Real(dirs.Home), name), dir)
		})
	}
	candidates := []string{request.Path}
	if parent := filepath.Dir(request.Path); request.Operation != sandbox.WriteCreateDir && paths.Within(existing, parent) {
		candidates = []string{parent, request.Path}
	}
	for _, candidate := range candidates {
		if !isTooWide(candidate) && h.isGrantable(candidate) {
			return candidate
		}
	}
	return ""
}

// ReportOutsideWrites reports the outside writes since its last call, and offers a grant for them.
// Many programs work on after such a write fails. So unless hasFailed is set, the offers raise no notification,
// and a path is reported only if command names it or the session has not heard of it.
func (h *WriteHandler) ReportOutsideWrites(command string, hasFailed bool) {
	h.mu.Lock()
	writes := h.outsideWrites
	h.outsideWrites = nil
	h.mu.Unlock()
	writes = slices.DeleteFunc(writes, func(write outsideWrite) bool {
		isNew := h.runner.IsFirstTime("write " + write.request.Path)
		return !hasFailed && !isNew && !strings.Contains(command, filepath.Base(write.request.Path))
	})
	for _, write := range writes {
		for _, report := range h.Reports {
			report.AddPath(write.request.Path, write.request.Decision)
		}
	}
	var offered []string
	for _, write := range slices.Backward(writes) {
		if write.grant != "" && len(offered) < maxOffers && !slices.Contains(offered, write.grant) {
			offered = append(offered, write.grant)
			h.offerGrant(write, !hasFailed)
		}
	}
}

func (h *WriteHandler) offerGrant(write outsideWrite, isQuiet bool) {
	offer := approval.WriteRequest{Write: approval.Write{Path: write.request.Path, Operation: string(write.request.Operation)}, Grant: write.grant, Quiet: isQuiet}
	var warnings []string
	if slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return filepath.IsAbs(dir) && paths.Within(paths.Real(dir), write.grant) }) {
		warnings = append(warnings, approval.OnPathWarning)
	}
	if h.IsWrappedAgent {
		warnings = append(warnings, approval.RestartWarning)
	}
	offer.Warning = strings.Join(warnings, "\n")
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	control.AskWrite(ctx, h.runner.Store.Dirs(), offer, h.describeRequester(write.request))
}
