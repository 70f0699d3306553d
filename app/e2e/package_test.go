package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"paddock/app/e2e/testbed"
)

// installInto installs the tree that the tarball holds.
func (u attachedUser) installInto(prefix string) {
	u.T.Helper()
	installer, err := filepath.Abs("../../bin/stage/install.sh")
	testbed.Must(u.T, err)
	u.OK(installer, prefix)
}

// checkInstall uses what comes beside the programs as a shell, a desktop and a reader would.
func checkInstall(u *testbed.User, prefix string) {
	t, share := u.T, prefix+"/share/"
	t.Helper()
	version := strings.TrimSpace(strings.TrimPrefix(u.OK(prefix+"/bin/paddock", "--version"), "paddock version "))
	testbed.Contains(t, u.OK("man", "-M", share+"man", "paddock-transcripts-purge"), "--older-than", "Paddock "+version)
	testbed.Contains(t, u.OK("man", "-M", share+"man", "paddock-tray"), "tray icon")
	const complete = `PATH=$0:$PATH; _get_comp_words_by_ref() { cur=tra words=(paddock tra) cword=1; }; . "$1"; COMP_TYPE=37; __start_paddock; echo "${COMPREPLY[@]}"`
	testbed.Contains(t, u.OK("bash", "-c", complete, prefix+"/bin", share+"bash-completion/completions/paddock"), "transcripts")
	if complaints := u.OK("desktop-file-validate", share+"applications/paddock.desktop"); complaints != "" {
		t.Error(complaints)
	}
	testbed.Contains(t, u.Read(share+"applications/paddock.desktop"), `Exec="`+prefix+`/bin/paddock-tray"`)
	testbed.Contains(t, u.Read(share+"icons/hicolor/scalable/apps/paddock.svg"), "<svg")
	testbed.Contains(t, u.Read(share+"doc/paddock/THIRD-PARTY-NOTICES"), "fyne.io/fyne/v2", "github.com/elazarl/goproxy", "glfw/LICENSE.md",
		"rules of betterleaks", "Hangul font", "SIL OPEN FONT LICENSE")
}

func TestAUserInstallsIntoAPrefixAndRemovalLeavesNothing(t *testing.T) {
	u := newAttachedUser(t)
	prefix := u.Path("~/my apps")
	u.Write("~/my apps/bin/other", "not Paddock's")
	u.installInto(prefix)
	u.installInto(prefix) // an upgrade
	checkInstall(u.User, prefix)
	testbed.Contains(t, u.Read(prefix+"/share/systemd/user/paddock.service"), `ExecStart="`+prefix+`/bin/paddock" serve`)

	u.Write(userSettings, everydaySettings)
	u.OK(prefix+"/bin/paddock", "on")
	uninstall := prefix + "/share/paddock/uninstall.sh"
	testbed.Contains(t, u.OK(uninstall, "--dry-run"), "httpProxyPort", "bin/paddock-tray")
	if r := u.Run(uninstall); r.Status == 0 || !u.Exists(prefix+"/bin/paddock") || u.Read(userSettings) == everydaySettings {
		t.Fatal("removed without a yes:", r)
	}
	u.OK(uninstall, "--yes")
	if left := u.OK("find", prefix, "-type", "f"); left != prefix+"/bin/other\n" || u.Read(userSettings) != everydaySettings {
		t.Errorf("left behind:\n%s%s", left, u.Read(userSettings))
	}
}
