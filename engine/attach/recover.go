package attach

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"paddock/engine/config"
	"paddock/engine/paths"
	"paddock/engine/settings"
)

// mergePrevious reverts the record of an edit that may not have reached the settings file.
func (j *journal) mergePrevious(previous *config.Attachment) {
	for key, written := range previous.Wrote {
		if current := j.doc.Raw(key); current == written && current != j.Wrote[key] {
			j.Wrote[key] = written
			j.Before[key] = previous.Before[key]
		}
	}
	for key, before := range previous.Before {
		_, isValue := previous.Wrote[key]
		if _, isKnown := j.Before[key]; !isValue && !isKnown {
			j.Before[key] = before
		}
	}
	for key, items := range previous.Added {
		for _, item := range items {
			if !slices.Contains(j.Added[key], item) && j.doc.Has(key, json.RawMessage(item)) {
				j.Added[key] = append(j.Added[key], item)
			}
		}
	}
}

// isOwnHookCommand recognises the hook commands of every release.
func isOwnHookCommand(command string) bool {
	return slices.Contains([]string{hookScriptName, "paddock hook", "paddock' hook"}, filepath.Base(command))
}

// findOwnHooks returns the JSON of the toggle's hook groups in doc, by key.
func findOwnHooks(doc *settings.Document) map[string][]string {
	found := map[string][]string{}
	for _, event := range []string{"SessionStart", "PreToolUse", "PostToolUse", "PostToolUseFailure"} {
		key := "hooks." + event
		for _, item := range doc.Items(key) {
			if !strings.Contains(item, "paddock") {
				continue
			}
			var group hookGroup
			_ = json.Unmarshal([]byte(item), &group)
			isOwn := len(group.Hooks) > 0 && isOwnHookCommand(group.Hooks[0].Command)
			if isOwn && !slices.ContainsFunc(group.Hooks, func(hook hookCommand) bool { return !strings.Contains(hook.Command, "paddock") }) {
				found[key] = append(found[key], item)
			}
		}
	}
	return found
}

func hasOwnEntries(doc *settings.Document) bool {
	return settings.IsPaddockPrefix(doc.GetString(settings.KeyShellPrefix)) || len(findOwnHooks(doc)) > 0
}

// adoptUnrecordedEntries rebuilds the record when the settings have the toggle's entries and the config does not
// list them, as after the config was deleted. The user's own values come from the last backup without those entries.
func (j *journal) adoptUnrecordedEntries() {
	if len(j.Added) > 0 || j.Wrote[settings.KeyShellPrefix] != "" || !hasOwnEntries(j.doc) {
		return
	}
	baseline, isExact := j.findBaseline()
	hasPrefix := settings.IsPaddockPrefix(j.doc.GetString(settings.KeyShellPrefix))
	port, _ := strconv.Atoi(j.doc.Raw(settings.KeyHTTPPort))
	hasOwnPort := port != 0 && j.doc.Raw(settings.KeySOCKSPort) == strconv.Itoa(port)
	// With no baseline, a restriction may be the user's own, and stays.
	for key, isOwn := range map[string]bool{
		settings.KeyShellPrefix:       hasPrefix,
		keyNpmConfig:                  j.doc.GetString(keyNpmConfig) == getNpmrcPath(j.dirs),
		settings.KeyHTTPPort:          hasOwnPort,
		settings.KeySOCKSPort:         hasOwnPort,
		settings.KeyEnabled:           isExact && j.doc.Raw(settings.KeyEnabled) == strconv.FormatBool(!hasPrefix),
		settings.KeyFailIfUnavailable: isExact && j.doc.Raw(settings.KeyFailIfUnavailable) == "true",
		settings.KeyStrict:            isExact && j.doc.Raw(settings.KeyStrict) == "true",
		settings.KeyAllowUnsandboxed:  isExact && j.doc.Raw(settings.KeyAllowUnsandboxed) != "",
		settings.KeyAutoAllow:         isExact && j.doc.Raw(settings.KeyAutoAllow) != "",
	} {
		if isOwn && j.Wrote[key] == "" {
			j.Wrote[key] = j.doc.Raw(key)
			j.Before[key] = baseline.Raw(key)
			j.noteVacanciesIn(baseline, getParentKey(key))
		}
	}
	adopted := findOwnHooks(j.doc)
	maps.Copy(adopted, j.findOwnRules(baseline))
	for key, items := range adopted {
		j.Added[key] = items
		j.noteVacanciesIn(baseline, key)
	}
	j.CreatedFile = isExact && len(baseline.Bytes()) == 0
	j.On = true
}

// formerHiddenPaths were hidden by an earlier release, whether or not they existed.
var formerHiddenPaths = []string{
	"~/.netrc", "~/.git-credentials", "~/.config/git/credentials", "~/.npmrc", "~/.pypirc", "~/.cargo/credentials.toml",
	"~/.kube/config", "~/.docker/config.json", "~/.config/gh/hosts.yml", "~/.codex",
}

// findOwnRules returns the list items that the toggle would add and that baseline lacks, by key.
func (j *journal) findOwnRules(baseline *settings.Document) map[string][]string {
	candidates := j.listBuiltinRules("", nil)
	for _, path := range append(formerHiddenPaths, abbreviateHome(j.dirs, filepath.Join(j.dirs.ClaudeTemp, "-*/*-*-*-*-*/tasks"))) {
		candidates = append(candidates, addition{settings.KeyDenyRead, path})
	}
	projects := abbreviateHome(j.dirs, filepath.Join(j.dirs.Claude, "projects"))
	for key, isOwn := range map[string]func(string) bool{
		settings.KeyDenyWrite: func(path string) bool { return filepath.Base(path) == "paddock" },
		settings.KeyAllowRead: func(path string) bool { return paths.Within(path, projects) && filepath.Base(path) == "memory" },
	} {
		for _, item := range j.doc.Items(key) {
			var path string
			if json.Unmarshal([]byte(item), &path) == nil && isOwn(path) {
				candidates = append(candidates, addition{key, path})
			}
		}
	}
	// The toggle appends, starting with the transcripts, so the hidden paths before those are the user's.
	hiddenPaths := j.doc.Items(settings.KeyDenyRead)
	userPaths := hiddenPaths[:max(0, slices.Index(hiddenPaths, settings.JSON(projects)))]
	found := map[string][]string{}
	for _, c := range candidates {
		item := settings.JSON(c.item)
		isUsers := baseline.Has(c.key, c.item) || c.key == settings.KeyDenyRead && slices.Contains(userPaths, item)
		if j.doc.Has(c.key, c.item) && !isUsers && !slices.Contains(found[c.key], item) {
			found[c.key] = append(found[c.key], item)
		}
	}
	return found
}

// findBaseline returns the newest backup without the toggle's entries, or an empty document.
// isExact is false if such a backup may have been rotated out.
func (j *journal) findBaseline() (baseline *settings.Document, isExact bool) {
	backups, _ := os.ReadDir(settings.BackupDir(j.dirs))
	for _, backup := range slices.Backward(backups) {
		data, _ := os.ReadFile(filepath.Join(settings.BackupDir(j.dirs), backup.Name()))
		if doc, err := settings.Parse(backup.Name(), data); err == nil && !hasOwnEntries(doc) {
			return doc, true
		}
	}
	baseline, _ = settings.Parse("", nil)
	return baseline, len(backups) < settings.KeptBackups
}
