package doctor

import (
	"paddock/engine/policy"
	"paddock/engine/sandbox"
)

// checkHiddenToolDirs warns of rules that hide .git or node_modules, which are usually meant for the Read tool alone.
func (r *review) checkHiddenToolDirs() {
	if r.Cwd == "" {
		return
	}
	rules, _ := r.FileRules() // an invalid rule has its own finding
	files := &policy.Files{}
	files.Add(rules...)
	for _, dir := range sandbox.ListHiddenToolDirs(files, r.Cwd) {
		rule := dir.Decision.Rule
		r.flag("hidden-tool-directory", rule, rule.Text+" also hides "+dir.Path+" from commands, which breaks "+dir.Breaks, "remove that rule", nil)
	}
}
