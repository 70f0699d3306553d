package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/credentials"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
)

// toolConfigFiles are needed for their settings, and may also contain credentials.
var toolConfigFiles = []string{
	".gitconfig", ".config/git/config", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".config/go/env",
	".cargo/config.toml", ".yarnrc.yml", ".bunfig.toml", ".yarnrc", ".config/.bunfig.toml", ".config/pnpm/config.yaml", ".config/pnpm/rc", ".cargo/config", ".condarc", ".gemrc",
}

// listToolConfigRules returns a Blank rule for each tool configuration file that contains a credential.
// The rule's Content is the rest of the file.
func listToolConfigRules(dirs paths.Dirs) []policy.PathRule {
	var rules []policy.PathRule
	for _, name := range toolConfigFiles {
		locations := []string{filepath.Join(dirs.Home, name)}
		if rest, isConfig := strings.CutPrefix(name, ".config/"); isConfig {
			locations = append(locations, filepath.Join(filepath.Dir(dirs.Config), rest))
		}
		for _, path := range slices.Compact(locations) {
			text, _ := safefile.ReadSmall(path)
			rule := policy.BuiltIn(policy.Blank, "the passwords in this file", path)
			rule.Content = credentials.FilterConfig(text)
			if rule.Content != text {
				rules = append(rules, rule)
			}
		}
	}
	// toolenv.CreatePnpmStore may create this directory after the rules have been listed.
	dataHome := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(dirs.Home, ".local", "share"))
	if filepath.IsAbs(dataHome) {
		rules = append(rules, newFallbackRule(policy.Readable, "toolchains", filepath.Join(dataHome, "pnpm")))
	}
	return slices.Concat(rules, listNpmrcRules(dirs), listJavaConfigRules(dirs))
}

// listNpmrcRules shows ~/.npmrc without its credentials, because Yarn 1 opens that path whatever the variables say.
func listNpmrcRules(dirs paths.Dirs) []policy.PathRule {
	path := filepath.Join(dirs.Home, ".npmrc")
	text, err := safefile.ReadSmall(path)
	if err != nil {
		return nil
	}
	rule := policy.BuiltIn(policy.Blank, "registry credentials", path)
	rule.Content = credentials.FilterNpmrc(text, func(string) string { return "" })
	rule.Strength = policy.Listed // overrides the default rule that hides the file, but not the user's
	return []policy.PathRule{rule}
}

// listJavaConfigRules returns a Blank rule for the settings of Maven and of Gradle, even if they
// contain no credential yet: these files are the usual location of one.
func listJavaConfigRules(dirs paths.Dirs) []policy.PathRule {
	var rules []policy.PathRule
	addRule := func(path string, filter func(string) string) {
		text, _ := safefile.ReadSmall(path)
		rule := policy.BuiltIn(policy.Blank, "the passwords in this file", path)
		rule.Content = filter(text)
		rules = append(rules, rule)
	}
	addRule(filepath.Join(dirs.Home, ".m2", "settings.xml"), credentials.FilterMavenSettings)
	addRule(filepath.Join(dirs.Home, ".gradle", "gradle.properties"), credentials.FilterProperties)
	if gradleHome := os.Getenv("GRADLE_USER_HOME"); filepath.IsAbs(gradleHome) {
		addRule(filepath.Join(gradleHome, "gradle.properties"), credentials.FilterProperties)
	}
	return rules
}
