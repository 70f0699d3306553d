package plan

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/policy"
)

// gitSetting is a variable of a git config file. key is "section.name", in lower case.
type gitSetting struct{ key, subsection, value string }

var errGitConfigSyntax = errors.New("git config: syntax error")

// gitConfigParser consumes text as git's config.c does.
type gitConfigParser struct{ text string }

// readByte returns a newline at the end of the text.
func (p *gitConfigParser) readByte() byte {
	if p.text == "" {
		return '\n'
	}
	c := p.text[0]
	p.text = p.text[1:]
	return c
}

func (p *gitConfigParser) readName(extraCharacters string) string {
	rest := strings.TrimLeft(p.text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"+extraCharacters)
	name := p.text[:len(p.text)-len(rest)]
	p.text = rest
	return strings.ToLower(name)
}

// parseGitConfig returns the settings in order. After an error it returns those that precede it.
func parseGitConfig(text string) (settings []gitSetting, err error) {
	p := gitConfigParser{strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")}
	if strings.ContainsRune(text, 0) {
		return nil, errGitConfigSyntax
	}
	var section, subsection string
	for {
		p.text = strings.TrimLeft(p.text, " \t\r\n")
		switch {
		case p.text == "":
			return settings, nil
		case p.text[0] == '#' || p.text[0] == ';':
			_, p.text, _ = strings.Cut(p.text, "\n")
		case p.text[0] == '[':
			section, subsection, err = p.readSectionHeader()
		default:
			var name, value string
			name, value, err = p.readVariable()
			if err == nil {
				settings = append(settings, gitSetting{section + "." + name, subsection, value})
			}
		}
		if err != nil {
			return settings, err
		}
	}
}

func (p *gitConfigParser) readSectionHeader() (section, subsection string, err error) {
	p.readByte()
	section, subsection, hasDot := strings.Cut(p.readName("."), ".")
	separator := p.readByte()
	if separator == ']' && section != "" {
		return section, subsection, nil
	}
	p.text = strings.TrimLeft(p.text, " \t\r")
	if section == "" || !strings.ContainsRune(" \t\r", rune(separator)) || p.readByte() != '"' {
		return "", "", errGitConfigSyntax
	}
	quoted := []byte(subsection)
	if hasDot {
		quoted = append(quoted, '.')
	}
	for c := p.readByte(); c != '"'; c = p.readByte() {
		if c == '\\' {
			c = p.readByte()
		}
		if c == '\n' {
			return "", "", errGitConfigSyntax
		}
		quoted = append(quoted, c)
	}
	if p.readByte() != ']' {
		return "", "", errGitConfigSyntax
	}
	return section, string(quoted), nil
}

func (p *gitConfigParser) readVariable() (name, value string, err error) {
	name = p.readName("")
	p.text = strings.TrimLeft(p.text, " \t")
	switch separator := p.readByte(); {
	case name == "" || name[0] < 'a' || separator != '=' && separator != '\n':
		return "", "", errGitConfigSyntax
	case separator == '\n':
		return name, "", nil
	}
	value, err = p.readValue()
	return name, value, err
}

func (p *gitConfigParser) readValue() (string, error) {
	var value, spaces []byte
	isQuoted := false
	for {
		c := p.readByte()
		switch {
		case c == '\n' && isQuoted:
			return "", errGitConfigSyntax
		case c == '\n':
			return string(value), nil
		case !isQuoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(value) > 0 {
				spaces = append(spaces, c)
			}
			continue
		case !isQuoted && (c == '#' || c == ';'):
			_, p.text, _ = strings.Cut(p.text, "\n")
			return string(value), nil
		}
		value = append(value, spaces...)
		spaces = nil
		switch c {
		case '"':
			isQuoted = !isQuoted
		case '\\':
			escaped := p.readByte()
			index := strings.IndexByte(`tbn\"`, escaped)
			if index >= 0 {
				value = append(value, "\t\b\n\\\""[index])
			} else if escaped != '\n' {
				return "", errGitConfigSyntax
			}
		default:
			value = append(value, c)
		}
	}
}

// isInert reports whether the setting is known to name no program, and no file from which git would take one.
func (s gitSetting) isInert() bool {
	switch s.key {
	case "remote.url", "remote.pushurl", "remote.pushdefault", "branch.remote", "branch.pushremote", "submodule.url":
		// "ext::" and an unknown scheme each name a helper program.
		scheme, _, hasScheme := strings.Cut(s.value, "://")
		isBuiltIn := !hasScheme || slices.Contains([]string{"https", "http", "ssh", "git", "file"}, scheme)
		return isBuiltIn && !strings.Contains(s.value, "::") && !strings.HasPrefix(s.value, "-")
	case "submodule.update":
		return slices.Contains([]string{"checkout", "rebase", "merge", "none"}, s.value)
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase", "core.precomposeunicode",
		"core.symlinks", "core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath", "core.longpaths", "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
		"extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees", "lfs.repositoryformatversion",
		"remote.fetch", "remote.push", "remote.prune", "remote.tagopt", "remote.mirror", "remote.promisor", "remote.partialclonefilter", "remote.gh-resolved",
		"branch.merge", "branch.rebase", "branch.description", "branch.vscode-merge-base", "branch.gh-merge-base", "branch.autosetupmerge", "branch.autosetuprebase",
		"submodule.active", "submodule.path", "submodule.branch", "submodule.shallow", "submodule.ignore", "submodule.fetchrecursesubmodules",
		"user.name", "user.email", "init.defaultbranch", "pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "push.followtags", "fetch.prune",
		"merge.ff", "merge.conflictstyle", "rebase.autostash", "rebase.autosquash", "rerere.enabled", "commit.gpgsign", "tag.gpgsign", "gc.auto", "color.ui":
		return true
	}
	return strings.HasPrefix(s.key, "advice.")
}

// isOwnWorktree reports whether s is a core.worktree whose tree points back at gitDir, as a submodule's does.
func (s gitSetting) isOwnWorktree(gitDir string) bool {
	if s.key != "core.worktree" || s.subsection != "" || filepath.Clean(s.value) != s.value {
		return false
	}
	tree := paths.AbsFrom(gitDir, s.value)
	return paths.Real(tree) == tree && readGitPointer(filepath.Join(tree, ".git"), "gitdir: ") == gitDir
}

// keepsActiveSettings reports whether two configs of gitDir differ only in inert settings.
// The order counts, because the last value of a key wins. A syntax error in either is a difference.
func keepsActiveSettings(gitDir, before, after string) bool {
	oldSettings, oldErr := parseGitConfig(before)
	newSettings, newErr := parseGitConfig(after)
	isIgnored := func(s gitSetting) bool { return s.isInert() || s.isOwnWorktree(gitDir) }
	oldSettings = slices.DeleteFunc(oldSettings, isIgnored)
	newSettings = slices.DeleteFunc(newSettings, isIgnored)
	// git submodule deinit empties the tree first, and then unsets core.worktree.
	if !slices.ContainsFunc(newSettings, isWorktreeSetting) {
		oldSettings = slices.DeleteFunc(oldSettings, isWorktreeSetting)
	}
	return oldErr == nil && newErr == nil && slices.Equal(oldSettings, newSettings)
}

func isWorktreeSetting(s gitSetting) bool { return s.key == "core.worktree" }

// IsInertGitFile reports whether replacing the content before with after, in the git file at path, changes nothing that git would run.
func IsInertGitFile(path, before, after string) bool {
	dir := filepath.Dir(path)
	switch filepath.Base(path) {
	case "config", "config.worktree", ".gitmodules":
		return keepsActiveSettings(dir, before, after)
	case "commondir":
		return after == "../..\n" && filepath.Base(filepath.Dir(dir)) == "worktrees"
	case ".git":
		return isProtectedGitPointer(dir, after)
	}
	return false
}

// isProtectedGitPointer reports whether a .git file in dir names a worktree's or submodule's
// git directory, whose config is protected by its path and which the sandbox cannot replace with a link.
func isProtectedGitPointer(dir, content string) bool {
	target, hasPrefix := strings.CutPrefix(strings.TrimSuffix(content, "\n"), "gitdir: ")
	if !hasPrefix || filepath.Clean(target) != target || strings.ContainsAny(target, "\x00\r\n") || strings.TrimSpace(target) != target {
		return false
	}
	target = paths.AbsFrom(dir, target)
	repository, rest, found := strings.Cut(target, "/.git/")
	if !found || paths.Real(target) != target || !policy.RunsLater(".git/"+rest+"/config") {
		return false
	}
	// Elsewhere, as in a cache, nothing may have protected that directory.
	return paths.Within(dir, repository) || slices.ContainsFunc(listAncestorRepositoryDirs(dir), func(gitDir string) bool { return paths.Within(target, gitDir) })
}

// listAncestorRepositoryDirs returns the git directories of the linked worktrees and submodules that contain dir.
func listAncestorRepositoryDirs(dir string) (gitDirs []string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		gitDirs = append(gitDirs, ListRepositoryDirs(dir)...)
	}
	return gitDirs
}
