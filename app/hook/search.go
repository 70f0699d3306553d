package hook

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"paddock/app/runner"
	"paddock/engine/paths"
	"paddock/engine/policy"
)

// checkSearch denies a search of a directory outside the writable ones that contains a hidden path, as home does.
// Inside them, filterSearchResults removes the hidden files from the result.
func (h *handler) checkSearch(files filePolicy, root string) output {
	if h.Tool == "Glob" {
		base, _ := doublestar.SplitPattern(strings.TrimSpace(h.Input.getString("pattern")))
		root = h.store.Dirs().Expand(root, base)
	}
	access := files.evaluate(root)
	if result := h.decidePath(root, access, false); result.Decision != "" || access.Effect == policy.Writable {
		return result
	}
	realRoot := paths.Real(root)
	for _, rule := range files.Rules() {
		if _, err := os.Lstat(rule.Path); err != nil || rule.Effect == policy.Readable || rule.Effect == policy.Writable || rule.Effect == policy.Protected {
			continue
		}
		if access := files.evaluate(rule.Path); paths.Within(paths.Real(rule.Path), realRoot) && !access.Visible() {
			return deny(fmt.Sprintf("blocked a search of %s, which contains %s: %s\n  search a directory below it, or use a command, which skips what is hidden", root, rule.Path, access.Read().Why()))
		}
	}
	return output{}
}

// filterSearchResults removes the hidden files from the result of Grep or Glob.
func (h *handler) filterSearchResults() output {
	var response jsonObject
	if h.Tool != "Grep" && h.Tool != "Glob" || json.Unmarshal(h.Response, &response) != nil {
		return output{}
	}
	files, err := h.buildFilePolicy()
	filter := resultFilter{resolve: h.resolveInput, evaluate: files.evaluate, isHidden: map[string]bool{}, hidesAll: err != nil}
	var names []string
	if json.Unmarshal(response["filenames"], &names) == nil && len(names) > 0 {
		names = slices.DeleteFunc(names, filter.hidesFile)
		response.set("filenames", names)
		response.set("numFiles", len(names))
	}
	if content := response.getString("content"); content != "" {
		response.set("content", filter.filterLines(content))
	}
	if filter.message == "" && !filter.hidesAll {
		return output{}
	}
	delete(response, "totalMatches")
	if _, isCount := response["numMatches"]; isCount {
		counts := strings.TrimSpace(response.getString("content"))
		response.set("content", counts)
		response.set("numMatches", sumCounts(counts))
		response.set("numFiles", len(slices.Collect(strings.Lines(counts))))
	}
	return output{UpdatedOutput: response, Context: "paddock: some results were removed: " + filter.message + "\n" + runner.ModelAdvice}
}

// resultFilter recognises the hidden files in a search's output.
type resultFilter struct {
	resolve  func(string) string
	evaluate func(string) policy.Access
	hidesAll bool
	isHidden map[string]bool // by name, as the search printed it
	message  string          // about the first hidden file
}

func (f *resultFilter) hidesFile(name string) bool {
	isHidden, isKnown := f.isHidden[name]
	if isKnown || f.hidesAll {
		return isHidden || f.hidesAll
	}
	path := f.resolve(name)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		access := f.evaluate(path)
		// checkFileTool has already decided about the host's /tmp.
		isHidden = !access.Visible() && access.Effect != policy.Private
		if isHidden && f.message == "" {
			f.message = runner.DescribeDeniedPath(path, access.Read())
		}
	}
	f.isHidden[name] = isHidden
	return isHidden
}

// maxPathLength bounds the part of a line that can be a file name.
const maxPathLength = 4096

// filterLines takes ripgrep's lines, which start with a file name and then ":" or "-".
// A name may contain both characters, so each of them is tried as its end.
func (f *resultFilter) filterLines(content string) string {
	var kept strings.Builder
	for line := range strings.Lines(content) {
		isHidden := f.hidesAll
		for i, c := range []byte(line[:min(len(line), maxPathLength)]) {
			if !isHidden && i > 0 && (c == ':' || c == '-') {
				isHidden = f.hidesFile(line[:i])
			}
		}
		if !isHidden {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func sumCounts(content string) (total int) {
	for line := range strings.Lines(content) {
		_, text, _ := strings.CutLast(strings.TrimSpace(line), ":")
		count, _ := strconv.Atoi(text)
		total += count
	}
	return total
}
