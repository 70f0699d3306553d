//go:build unix

package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"paddock/engine/hostexec"
	"paddock/engine/policy"
)

// Plan is a Request applied to the file system at one time.
type Plan struct {
	Request
	*pathPlanner
	// Executable is this program, which is also the stage.
	Executable string
	// CacheDir is the cache of this project's sandboxes. No unconfined program reads it.
	CacheDir string
	// SocketPaths are the resolved paths of Request.Sockets.
	SocketPaths []string
	Layout      Layout
	// BrokersReads is set if a brokered directory contains a hidden file, so that the broker also opens files for reading.
	BrokersReads bool
	// SystemDirs are those that the back end makes writable for Request.Root, and the host's caches that it covers.
	SystemDirs []string

	pinnedFiles []*os.File
}

// New plans request. The caller closes the Plan after its sandbox has ended.
func New(request Request) (*Plan, error) {
	p := &Plan{Request: request}
	err := p.build()
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close releases the files that PinInodes opened.
func (p *Plan) Close() {
	for _, file := range p.pinnedFiles {
		_ = file.Close()
	}
}

func (p *Plan) build() (err error) {
	p.Executable, err = os.Executable()
	if err != nil {
		return err
	}
	p.CacheDir, err = createProjectCache(p.Dirs.Cache, p.Dirs.Project(p.Dir))
	if err != nil {
		return fmt.Errorf("cannot create the sandbox's cache: %w", err)
	}
	if err := p.addLayerRoot(); err != nil {
		return err
	}
	p.pathPlanner = newPathPlanner(p.Files, p.Dirs, p.Dir)
	p.addRules(p.Files.Rules()...)
	p.addRules(policy.Grant(policy.Writable, "the project's cache", p.CacheDir), policy.Grant(policy.Readable, "Paddock itself", p.Executable))
	p.addSocketRules()
	if err := p.checkDirIsVisible(); err != nil {
		return err
	}
	if err := p.expandRules(p.UsesBroker); err != nil {
		return err
	}
	for _, rule := range p.rejected {
		if rule.Strength == policy.Listed && rule.Base == "" && !p.isWritable(p.Resolve(rule.Path).Path) {
			p.OnWarning(fmt.Sprintf("%s stays closed: it passes through a link that the sandbox can change\n  list the link's target instead", rule.Path))
		}
	}
	if err := p.applyLayer(); err != nil {
		return err
	}
	p.Layout, err = p.buildLayout()
	return err
}

func (p *Plan) addSocketRules() {
	for _, socket := range p.Sockets {
		rule := policy.BuiltIn(policy.Readable, "a listed socket", filepath.Clean(socket))
		rule.Strength = policy.Listed
		rejectedCount := len(p.rejected)
		p.addRules(rule)
		if len(p.rejected) == rejectedCount {
			p.SocketPaths = append(p.SocketPaths, p.Resolve(rule.Path).Path)
		}
	}
}

func (p *Plan) checkDirIsVisible() error {
	switch access := p.At(p.Dir); {
	case access.Visible():
	case access.By.Path == p.Dir && (access.Effect == policy.Private || p.Dir == p.Resolve(p.Dirs.Home).Path):
		p.OnWarning("this directory's files are not visible: " + access.Read().Why() + "\n  to work on files, start in a project directory")
	default:
		return fmt.Errorf("cannot start in %s: %s\n  start in a project directory", p.Dir, access.Read().Why())
	}
	return nil
}

// createProjectCache also removes, once a day, the caches of projects that are no longer used.
func createProjectCache(cacheRoot, project string) (string, error) {
	projects := filepath.Join(cacheRoot, "projects")
	dir := filepath.Join(projects, Digest(project))
	if info, err := os.Lstat(dir); err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return dir, nil
	}
	_ = os.Chtimes(dir, time.Time{}, time.Now())
	removeUnused(projects)
	return dir, os.MkdirAll(dir, 0o700)
}

// FindHostProgram searches PATH for a program that will run unconfined.
// It skips any that a sandbox could have written.
func (r *ResolvedRules) FindHostProgram(name string) (path string, found bool) {
	path, err := hostexec.Find(name, r.IsReplaceable)
	return path, err == nil
}
