//go:build unix

package plan

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"paddock/engine/paths"
	"paddock/engine/policy"
)

// addLayerRoot runs before the rules are resolved. A layer covers the whole project, wherever in it the command starts.
func (p *Plan) addLayerRoot() error {
	if runtime.GOOS != "linux" && (p.Root || p.Layer != nil && p.Layer.Work != "") {
		return errors.New("--root and overlays need Linux's user namespaces")
	}
	if p.Layer == nil {
		return nil
	}
	project := p.Layer.Project
	switch {
	case !paths.Within(p.Dir, project) || paths.Within(paths.Real(p.Dirs.Home), project):
		return fmt.Errorf("%s cannot have a workspace\n  start in a project directory", p.Dir)
	case p.Dir != project && !ResolveRules(p.Files).Evaluate(project).Visible():
		return fmt.Errorf("a workspace covers all of %s, which is hidden from here\n  start in that directory", project)
	}
	rules := p.Files.Rules()
	p.Files = &policy.Files{}
	p.Files.Add(rules...)
	p.Files.Add(policy.BuiltIn(policy.Writable, "the project", project))
	for _, repository := range ListRepositoryDirs(project) {
		if !paths.Within(repository, project) {
			p.Files.Add(policy.Grant(policy.Protected, "the real repository", repository))
			p.OnWarning("git cannot commit in this workspace: its repository is outside the project, in " + repository)
		}
	}
	return nil
}

// applyLayer runs once the planner has found what is protected in the real project.
func (p *Plan) applyLayer() error {
	if p.Layer == nil {
		return nil
	}
	project := p.Layer.Project
	isWritableElsewhere := func(r policy.PathRule) bool {
		return r.Effect == policy.Writable && r.Strength != policy.Firm && !paths.Within(r.Path, project)
	}
	if !slices.ContainsFunc(p.Rules(), isWritableElsewhere) {
		p.finders = nil // TakeSnapshot would find only paths in the layer
	}
	protected, globs := map[string]bool{}, map[string]bool{}
	var copied []policy.PathRule
	for _, rule := range p.Rules() {
		closes := rule.Effect != policy.Writable && rule.Effect != policy.Readable
		switch {
		case rule.Glob && rule.Effect == policy.Protected:
			globs[rule.Path] = true
		case rule.Glob || !paths.Within(rule.Path, project) || rule.Effect == policy.Writable:
		default:
			if closes && rule.Path != project && !p.isWritable(rule.Path) {
				protected[rule.Path[len(project)+1:]] = true
			}
			rule.Path, rule.Base, rule.Strength = p.Layer.Files+rule.Path[len(project):], "", policy.Firm
			if closes || rule.Path != p.Layer.Files {
				copied = append(copied, rule)
			}
		}
	}
	if p.Layer.Work == "" {
		// The copy is under the same rules as the project, which is now read-only.
		p.addRules(policy.Grant(policy.Protected, "the real project", project), policy.Grant(policy.Writable, "the workspace", p.Layer.Files))
		for _, rule := range copied {
			// The command may have put a link there, which must not open what it leads to.
			if rule.Effect != policy.Readable || p.Resolve(rule.Path).Path == rule.Path {
				p.addRules(rule)
			}
		}
		p.Dir = p.Layer.Files + p.Dir[len(project):]
	}
	if p.Layer.OnProtected == nil {
		return nil
	}
	return p.Layer.OnProtected(slices.Sorted(maps.Keys(protected)), slices.Sorted(maps.Keys(globs)))
}
