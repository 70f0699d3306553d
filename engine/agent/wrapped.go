package agent

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"paddock/engine/policy"
	"paddock/engine/safefile"
	"paddock/engine/settings"
)

// Wrapped is one run of an agent.
type Wrapped struct {
	// Env, Files and Domains are to be added to the sandbox's.
	Env     []string
	Files   []policy.PathRule
	Domains []settings.DomainRule

	profile       *Profile
	view          *settings.View
	host, private string                       // its config folder outside, and inside
	shared        map[string]map[string]string // the links that each shared folder began with
	endings       []func() error
}

// Wrap makes the agent's config folder for work in the view's folder.
func (p *Profile) Wrap(view *settings.View) (_ *Wrapped, err error) {
	private, remove, err := safefile.TempDir(filepath.Join(view.Dirs.State, "agents"))
	if err != nil {
		return nil, err
	}
	w := &Wrapped{profile: p, view: view, host: p.Home(view.Dirs), private: private, shared: map[string]map[string]string{}}
	w.atEnd(remove)
	defer func() {
		if err != nil {
			_ = w.Close()
		}
	}()
	w.Env = []string{p.HomeVariable + "=" + w.private}
	w.Files = []policy.PathRule{policy.Grant(policy.Writable, "the agent's own folder", w.private)}
	w.allowHosts(p)
	if err := errors.Join(w.show(p.Shown), w.carryLogin(p.Login)); err != nil {
		return nil, err
	}
	w.atEnd(w.removeLinks)
	return w, p.furnish(w)
}

func (w *Wrapped) atEnd(do func() error) { w.endings = append(w.endings, do) }

// Close saves what outlasts the run, once the sandbox has ended, and removes the rest.
func (w *Wrapped) Close() (err error) {
	for _, end := range slices.Backward(w.endings) {
		err = errors.Join(err, end())
	}
	return err
}

func (w *Wrapped) allowHosts(p *Profile) {
	w.allow(p.Hosts...)
	for _, variable := range p.BaseURLs {
		// Not a project's: it could name any host.
		w.allowURL(os.Getenv(variable))
		w.allowURL(strings.Trim(w.view.User().Raw("env."+variable), `"`))
	}
}

func (w *Wrapped) allowURL(text string) {
	if base, err := url.Parse(text); err == nil && base.Host != "" {
		port := ":" + cmp.Or(base.Port(), map[string]string{"http": "80"}[base.Scheme], "443")
		if host := strings.TrimSuffix(base.Host, port); host != "localhost" {
			w.allow(host + port)
		} else {
			w.allow("127.0.0.1"+port, "[::1]"+port)
		}
	}
}

func (w *Wrapped) allow(hosts ...string) {
	for _, host := range hosts {
		if pattern, err := policy.ParsePattern(host); err == nil {
			rule := policy.Rule{Text: host, Source: policy.Source{Scope: policy.Paddock, File: "the agent's profile"}}
			w.Domains = append(w.Domains, settings.DomainRule{Rule: rule, Verdict: policy.Allow, Pattern: pattern})
		}
	}
}

func (w *Wrapped) show(globs []string) error {
	host := os.DirFS(w.host)
	for _, glob := range globs {
		names, _ := fs.Glob(host, glob)
		for _, name := range names {
			outside, inside := filepath.Join(w.host, name), filepath.Join(w.private, name)
			w.Files = append(w.Files, policy.BuiltIn(policy.Readable, "the agent's instructions", outside))
			if err := errors.Join(os.MkdirAll(filepath.Dir(inside), 0o700), os.Symlink(outside, inside)); err != nil {
				return err
			}
		}
	}
	return nil
}

// share passes a folder of the host's config through, for writing.
func (w *Wrapped) share(name, hostName string) error {
	inside, outside := filepath.Join(w.private, name), filepath.Join(w.host, hostName)
	if err := errors.Join(os.MkdirAll(outside, 0o700), os.MkdirAll(filepath.Dir(inside), 0o700)); err != nil {
		return err
	}
	w.shared[outside] = linksIn(outside)
	w.Files = append(w.Files, policy.Grant(policy.Writable, "this project's sessions", outside))
	return os.Symlink(outside, inside)
}

// removeLinks keeps the agent, when it next runs unconfined, from reading or
// appending through a planted link. The user's own links stay.
func (w *Wrapped) removeLinks() (err error) {
	for dir, before := range w.shared {
		for path, text := range linksIn(dir) {
			if old, existed := before[path]; !existed || old != text {
				err = errors.Join(err, os.Remove(path))
			}
		}
	}
	return err
}

func linksIn(dir string) map[string]string {
	links := map[string]string{}
	_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeSymlink != 0 {
			links[path], _ = os.Readlink(path)
		} else if err == nil && entry.IsDir() {
			if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o700 != 0o700 {
				_ = os.Chmod(path, info.Mode()|0o700)
			}
		}
		return nil
	})
	return links
}

const maxStateFile = 64 << 20

// read and write reach into a folder that the sandbox can fill with links.
func (w *Wrapped) read(name string) ([]byte, error) {
	root, err := os.OpenRoot(w.private)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return io.ReadAll(io.LimitReader(f, maxStateFile))
}

func (w *Wrapped) write(name string, data []byte) error {
	return safefile.WritePrivate(filepath.Join(w.private, name), data) // a rename follows no link
}
