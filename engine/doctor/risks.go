package doctor

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/engine/attach"
	"paddock/engine/paths"
	"paddock/engine/permission"
	"paddock/engine/policy"
	"paddock/engine/sandbox"
	"paddock/engine/settings"
)

func (r *review) modes() {
	if r.GetConfinement().UsesSessionSandbox() {
		return
	}
	enabled, source := r.Flag(settings.KeyEnabled)
	if !enabled {
		r.flag("sandbox-off", policy.Rule{Source: source}, "a plain `claude` runs its commands unconfined here",
			"turn the sandbox on with `paddock on`, in a project that does not turn it off", nil)
		return
	}
	if fails, where := r.Flag(settings.KeyFailIfUnavailable); !fails {
		r.flag("fail-if-unavailable", policy.Rule{Source: where}, "if the sandbox cannot start, Claude Code runs commands without it",
			"set sandbox.failIfUnavailable to true", func(doc *settings.Document) error { return doc.Set(settings.KeyFailIfUnavailable, true) })
	}
}

func (r *review) hooks() {
	if !attach.Wanted(r.Config, r.Dirs) {
		return
	}
	if source := r.GetConfinement().HooksDisabled; source.File != "" {
		r.flag("hooks-off", policy.Rule{Source: source}, source.Key+" stops Paddock's hooks: Read, Edit and WebFetch are not checked, and auto-allow does not apply",
			"commands are still sandboxed; to confine the tools too, remove that key or use `paddock run -- claude`", nil)
	}
}

func (r *review) absolute(path, root string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(r.Dirs.Home, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(root, path)
}

// writablePrograms finds where a sandboxed command could leave a program that you would later run.
func (r *review) writablePrograms() {
	writable := slices.Concat(r.List(settings.KeyAllowWrite), r.List(settings.KeyAdditionalDirs))
	if r.Cwd != "" && r.Cwd != r.Dirs.Home && r.Cwd != filepath.Dir(r.Cwd) {
		writable = append(writable, settings.Entry{Root: r.Cwd})
	}
	for _, dir := range slices.Compact(filepath.SplitList(os.Getenv("PATH"))) {
		at := slices.IndexFunc(writable, func(e settings.Entry) bool {
			root := r.absolute(strings.TrimSuffix(e.Text, "/**"), e.Root)
			relative, err := filepath.Rel(paths.Real(root), paths.Real(r.absolute(dir, r.Cwd)))
			return err == nil && filepath.IsLocal(relative)
		})
		if at >= 0 {
			r.flag("writable-path", writable[at].Rule, fmt.Sprintf("commands can write to %q, which is on your PATH, and so plant a program that you later run", dir),
				"take it off PATH, or add it to sandbox.filesystem.denyWrite", nil)
		}
	}
}

func (r *review) sockets() {
	if all, source := r.Flag(settings.KeyAllUnixSockets); all {
		r.flag("powerful-socket", policy.Rule{Source: source}, "allowAllUnixSockets opens every socket, and Docker's or the session bus leads out of the sandbox",
			"list the sockets that you need in allowUnixSockets", nil)
	}
	for _, e := range r.List(settings.KeyUnixSockets) {
		if power := sandbox.SocketPower(e.Text); power != "" {
			r.flag("powerful-socket", e.Rule, e.Text+" "+power, "remove it, and exclude the one command that needs it", nil)
		}
	}
}

// envFiles looks at the project's top two levels, where such files are kept.
func (r *review) envFiles() {
	if r.Cwd == "" {
		return
	}
	rules, _ := r.Permissions()
	top, _ := fs.Glob(os.DirFS(r.Cwd), ".env*")
	below, _ := fs.Glob(os.DirFS(r.Cwd), "*/.env*")
	for _, name := range append(top, below...) {
		path := filepath.Join(r.Cwd, name)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || !holdsValues(filepath.Base(name)) {
			continue
		}
		if rules.Decide(permission.Call{Tool: "Read", Input: path}).Verdict == policy.Deny {
			continue
		}
		r.flag("readable-env", policy.Rule{}, path+" can be read by the agent, and so be sent to the model", "add a Read deny rule for it",
			func(doc *settings.Document) error { return doc.HideFile(path) })
	}
}

func holdsValues(name string) bool {
	return (name == ".env" || strings.HasPrefix(name, ".env.")) && !slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(name))
}
