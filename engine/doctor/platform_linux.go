package doctor

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"

	"paddock/engine/hostexec"
	"paddock/engine/sandbox"
)

func platform(ctx context.Context) []Finding {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	findings := []Finding{
		kernel(sysctl("kernel/osrelease")),
		memory(uint64(info.Totalram) * uint64(info.Unit)), //nolint:unconvert // 32 bits on some processors
		installed(ctx, "bubblewrap", "bwrap", "--version", Fail),
		installed(ctx, "socat", "socat", "-V", Warn),
		namespaces(sysctl, sandbox.Check(ctx)),
	}
	return append(findings, desktop(ctx)...)
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}

func kernel(release string) Finding {
	switch {
	case strings.HasSuffix(release, "-Microsoft"):
		return Finding{Level: Fail, Check: "system", Text: "WSL1 has no namespaces to build a sandbox from", Mend: "in PowerShell: wsl --set-version DISTRIBUTION 2"}
	case strings.Contains(release, "microsoft"):
		return outcome("system", "WSL2, Linux "+release, OK, nil)
	}
	return outcome("system", "Linux "+release, OK, nil)
}

func installed(ctx context.Context, name, program, flag string, missing Level) Finding {
	version, err := versionOf(ctx, program, flag)
	if errors.Is(err, hostexec.ErrUntrusted) {
		return outcome(name, "", missing, err)
	}
	if err != nil {
		return Finding{Level: missing, Check: name, Text: name + " is not installed", Mend: "to install it: sudo apt install " + name}
	}
	return outcome(name, name+" "+version, OK, nil)
}

func namespaces(sysctl func(string) string, startErr error) Finding {
	text := "user namespaces work, and AppArmor does not restrict them"
	if sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1" {
		text = "user namespaces work: AppArmor restricts them, but lets bubblewrap through"
	}
	return outcome("namespaces", text, Fail, startErr)
}

func desktop(ctx context.Context) []Finding {
	var names []string
	if conn, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx)); err == nil {
		defer conn.Close()
		if conn.Auth(nil) == nil && conn.Hello() == nil {
			for _, list := range []string{"ListNames", "ListActivatableNames"} {
				var more []string
				_ = conn.BusObject().Call("org.freedesktop.DBus."+list, 0).Store(&more)
				names = append(names, more...)
			}
		}
	}
	var findings []Finding
	for _, part := range []struct{ check, what, name, mend string }{
		{"tray", "tray host", "org.kde.StatusNotifierWatcher", "on GNOME add the AppIndicator extension; with no desktop run `paddock serve`"},
		{"notifications", "notification daemon", "org.freedesktop.Notifications", "answer prompts from the tray or with `paddock pending`"},
		{"keychain", "keychain", "org.freedesktop.secrets", "sealing and `paddock secret` need one, such as gnome-keyring"},
	} {
		f := outcome(part.check, "the desktop has a "+part.what, OK, nil)
		if !slices.Contains(names, part.name) {
			f = Finding{Level: Warn, Check: part.check, Text: "there is no " + part.what, Mend: part.mend}
		}
		findings = append(findings, f)
	}
	return findings
}
