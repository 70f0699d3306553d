// Package bwrap is the Linux back end: bubblewrap mounts, Landlock rules and seccomp.
package bwrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"paddock/engine/hostexec"
	"paddock/engine/paths"
	"paddock/engine/sandbox/internal/launcher"
	"paddock/engine/sandbox/internal/plan"
	"paddock/engine/sandbox/internal/toolenv"

	"paddock/engine/policy"
	"paddock/engine/sandbox/stage"
)

const (
	// proxyAddress is above the ports that the kernel hands out, and those that servers favour.
	proxyAddress = "127.0.0.1:61080"
	supportDir   = "/dev/shm/paddock"
)

var namespaces = []string{"--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"}

var errNoBubblewrap = errors.New("bubblewrap is not installed, so nothing can be sandboxed\n  to install it: sudo apt install bubblewrap")

// Backend confines commands with bubblewrap.
type Backend struct{}

// UsesNamespaces is true: rules are mounts, and the sandbox has its own loopback.
func (Backend) UsesNamespaces() bool { return true }

// Check reports why no sandbox can start here, and how to fix that.
func (Backend) Check(ctx context.Context) error {
	output, err := hostexec.Command(ctx, "bwrap", append(namespaces, "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":")...).CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errNoBubblewrap
	case errors.Is(err, hostexec.ErrUntrusted):
		return err
	case err != nil:
		return explainFailure(strings.TrimSpace(string(output)), readSysctl)
	}
	return nil
}

func readSysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}

func explainFailure(output string, sysctl func(string) string) error {
	output, _, _ = strings.Cut(output, "\n")
	remediation := "`paddock doctor` checks what the sandbox needs"
	switch isPathError := strings.Contains(output, "Can't ") && !strings.Contains(output, "mount proc"); {
	case strings.HasSuffix(sysctl("kernel/osrelease"), "-Microsoft"):
		remediation = "WSL1 has no namespaces. In PowerShell: wsl --set-version DISTRIBUTION 2"
	case os.Getenv("PADDOCK_SANDBOX") != "":
		remediation = "this is already inside a sandbox: run the command as it is"
	case isPathError:
	case sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
		remediation = "AppArmor restricts user namespaces. To let bubblewrap use them:\n" +
			"    sudo apt install apparmor-profiles\n" +
			"    sudo ln -s /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/\n" +
			"    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
	case sysctl("kernel/unprivileged_userns_clone") == "0":
		remediation = "user namespaces are off. To turn them on: sudo sysctl kernel.unprivileged_userns_clone=1"
	case sysctl("user/max_user_namespaces") == "0":
		remediation = "user namespaces are off. To turn them on: sudo sysctl user.max_user_namespaces=15000"
	case strings.Contains(output, "namespace") || strings.Contains(output, "mount proc"):
		remediation = "in a container, the container must allow user namespaces and a new /proc"
	}
	return fmt.Errorf("the sandbox could not start: %s\n  %s", output, remediation)
}

// getLandlockABI can be lowered, to try what an older kernel does.
func getLandlockABI() int {
	abi := stage.LandlockABI()
	if limit, err := strconv.Atoi(os.Getenv("PADDOCK_LANDLOCK_ABI")); err == nil {
		return min(abi, limit)
	}
	return abi
}

// builder turns a plan into bubblewrap's arguments and the stage's Spec.
type builder struct {
	plan        *plan.Plan
	config      *launcher.Config
	overlays    *overlays
	hasLandlock bool
}

func (b *builder) addArgs(args ...string) { b.config.Args = append(b.config.Args, args...) }

// Configure fills in config for p, and returns the locations inside the sandbox.
func (Backend) Configure(config *launcher.Config, p *plan.Plan) (toolenv.Locations, error) {
	program, found := p.FindHostProgram("bwrap")
	if !found {
		return toolenv.Locations{}, errNoBubblewrap
	}
	config.Program = program
	config.ExplainFailure = func(output string) error { return explainFailure(output, readSysctl) }
	abi := getLandlockABI()
	b := &builder{plan: p, config: config, overlays: newOverlays(p, program), hasLandlock: abi >= stage.ABIRename}
	b.addArgs(namespaces...)
	b.addArgs("--die-with-parent", "--as-pid-1", "--cap-drop", "ALL")
	if b.hasLandlock {
		config.Spec.Options = append(config.Spec.Options, stage.Landlock)
	}
	b.restrictSockets(abi)
	if err := errors.Join(b.addMounts(), b.addRootMounts()); err != nil {
		return toolenv.Locations{}, err
	}
	caches := b.mountHostCaches(toolenv.ListHostCaches(p))
	b.addBroker()
	b.addArgs("--chdir", p.Dir, "--")
	b.finishOverlays()
	return toolenv.Locations{ProxyAddress: proxyAddress, TempDir: "/tmp", SupportDir: supportDir, MountedCaches: caches}, nil
}

func (b *builder) restrictSockets(abi int) {
	spec := &b.config.Spec
	switch {
	case b.plan.AllSockets:
	case abi >= stage.ABISockets:
		spec.Options = append(spec.Options, stage.OwnSockets)
		spec.Sockets = slices.Clone(b.plan.SocketPaths)
		// A server that an earlier command of the session started may be in another Landlock domain.
		if b.plan.TempDir != "" && !exposesHostFilesBelow(b.plan.Layout, "/tmp") {
			spec.Sockets = append(spec.Sockets, "/tmp")
		}
	default:
		spec.Options = append(spec.Options, stage.AskSockets)
	}
}

// exposesHostFilesBelow ignores Paddock's own grants, which contain no sockets.
func exposesHostFilesBelow(layout plan.Layout, dir string) bool {
	for path, region := range layout {
		isVisible := region.Effect == policy.Readable || region.Effect == policy.Writable
		if isVisible && paths.Within(path, dir) && region.Rule.Strength != policy.Firm {
			return true
		}
	}
	return layout[dir] == nil
}
