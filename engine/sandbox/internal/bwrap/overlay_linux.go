package bwrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"paddock/engine/sandbox/internal/plan"

	"golang.org/x/sys/unix"

	"paddock/engine/paths"
	"paddock/engine/policy"
)

// layered is the effect of the region that an overlay covers.
const layered policy.Effect = -1

// overlay is a mount of upper over lower, at lower's own path.
type overlay struct{ lower, upper, work string }

// overlays gathers the mounts of one run.
type overlays struct {
	isNative func() bool
	// early is for a bubblewrap that cannot mount them. They are mounted before it starts, and it binds them.
	early []overlay
}

func newOverlays(p *plan.Plan, bwrap string) *overlays {
	return &overlays{isNative: sync.OnceValue(func() bool { return loadOverlaySupport(p.Dirs.Cache, bwrap) })}
}

// loadOverlaySupport caches a positive result of supportsOverlays, which starts a process, for each build of bwrap.
func loadOverlaySupport(cacheDir, bwrap string) bool {
	info, err := os.Stat(bwrap)
	if err != nil {
		return false
	}
	marker := filepath.Join(cacheDir, "bwrap-overlays")
	fingerprint := fmt.Sprintln(bwrap, info.Size(), info.Mode(), info.ModTime().UnixNano())
	if cached, _ := os.ReadFile(marker); string(cached) == fingerprint {
		return true
	}
	if !supportsOverlays(bwrap) {
		return false
	}
	_ = os.WriteFile(marker, []byte(fingerprint), 0o600)
	return true
}

// supportsOverlays is true from bubblewrap 0.11 on, unless it is set-user-ID.
func supportsOverlays(bwrap string) bool {
	version, _ := (&exec.Cmd{Path: bwrap, Args: []string{bwrap, "--version"}, Env: []string{}}).Output()
	var major, minor int
	_, _ = fmt.Sscanf(string(version), "bubblewrap %d.%d", &major, &minor)
	info, err := os.Stat(bwrap)
	return err == nil && info.Mode()&fs.ModeSetuid == 0 && (major > 0 || minor >= 11)
}

func (o *overlays) buildArgs(m overlay) []string {
	if o.isNative() {
		return []string{"--overlay-src", m.lower, "--overlay", m.upper, m.work, m.lower}
	}
	o.early = append(o.early, m)
	return []string{"--bind", m.work, m.lower}
}

// overlayProject puts the overlay in the project's place, and leaves no writable mount of the real one.
func (b *builder) overlayProject(tree plan.Layout) {
	p := b.plan
	if p.Layer == nil || p.Layer.Work == "" {
		return
	}
	project := p.Layer.Project
	writable := tree.FindRegion(project).Effect == policy.Writable
	for path, r := range tree {
		switch {
		case !paths.Within(path, project):
		case writable && r.Info != nil && path != project && !hasMountPoint(p.Layer, r):
			delete(tree, path)
		case r.Effect == policy.Writable:
			r.Effect = policy.Readable
		}
	}
	if writable {
		tree[project] = &plan.Region{Path: project, Effect: layered, Info: p.Resolve(project).Info}
	}
}

// hasMountPoint reports whether the overlay has a path for a region's mount. Where an earlier
// command deleted the path or put a link on its way, nothing of the project is in sight.
func hasMountPoint(layer *plan.Layer, r *plan.Region) bool {
	at := layer.Files
	merged := true
	names := strings.Split(r.Path[len(layer.Project)+1:], "/")
	for i, name := range names {
		at = filepath.Join(at, name)
		info, err := os.Lstat(at)
		switch {
		case err != nil:
			return merged || !errors.Is(err, fs.ErrNotExist)
		case i == len(names)-1:
			return info.Mode().Type() == r.Info.Mode().Type()
		case !info.IsDir():
			return false
		case info.Mode()&0o500 != 0o500:
			_ = os.Chmod(at, info.Mode()|0o500)
		}
		var mark [2]byte
		size, _ := unix.Lgetxattr(at, "user.overlay.opaque", mark[:])
		merged = merged && (size != 1 || mark[0] != 'y')
	}
	return true
}

// finishOverlays is called once all of bubblewrap's arguments are known.
func (b *builder) finishOverlays() {
	p := b.plan
	config := b.config
	o := b.overlays
	if p.Layer == nil && !p.Root && len(o.early) == 0 {
		return
	}
	explain := config.ExplainFailure
	config.ExplainFailure = func(output string) error {
		if strings.Contains(output, "overlay") {
			return explainOverlay(output, !o.isNative(), readSysctl)
		}
		return explain(output)
	}
	if len(o.early) == 0 {
		return
	}
	args := []string{mountFlag}
	for _, m := range o.early {
		args = append(args, m.lower, m.upper, m.work)
	}
	config.Args = slices.Concat(args, []string{"--", config.Program}, config.Args)
	config.Program = p.Executable
	config.ConfigureProcess = func(attributes *syscall.SysProcAttr) {
		attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
		// overlayfs copies files up with the capabilities of whoever mounted it.
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID, unix.CAP_MKNOD}
	}
	explainMount := config.ExplainFailure
	config.ExplainFailure = func(output string) error {
		if strings.HasPrefix(output, "fork/exec") {
			output = "cannot make a user namespace for the overlay: " + output
		}
		return explainMount(output)
	}
}

func explainOverlay(output string, early bool, sysctl func(string) string) error {
	output, _, _ = strings.Cut(output, "\n")
	var major, minor int
	_, _ = fmt.Sscanf(sysctl("kernel/osrelease"), "%d.%d", &major, &minor)
	remediation := "an overlay needs a project with nothing mounted inside it, and Paddock's state on a disk such as ext4, XFS or Btrfs,\n" +
		"  not on NFS, eCryptfs or a container's own overlay: XDG_STATE_HOME and XDG_CACHE_HOME move it"
	switch {
	case major < 5 || major == 5 && minor < 11:
		remediation = "an ordinary user can mount one from Linux 5.11 on, and this is " + sysctl("kernel/osrelease")
	case early && sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
		remediation = "AppArmor lets only bubblewrap use user namespaces, and this one cannot mount overlays: install bubblewrap 0.11 or later"
	case strings.Contains(output, "user namespace"):
		remediation = "`paddock doctor` says how to turn user namespaces on"
	}
	return fmt.Errorf("the overlay could not be mounted, so nothing was run: %s\n  %s", output, remediation)
}
