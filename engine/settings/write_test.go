package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"paddock/engine/paths"
)

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestAnotherProgramsWriteIsKept(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	write(t, dirs.UserSettings(), `{"model":"old"}`)
	interrupted := false
	err := Edit(dirs, func(d *Document) error {
		if !interrupted {
			interrupted = true
			write(t, dirs.UserSettings(), `{"model":"new"}`)
		}
		return d.Set("verbose", true)
	})
	if got := read(dirs.UserSettings()); err != nil || got != `{"model":"new","verbose":true}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAHalfDoneWriteIsWaitedFor(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	write(t, dirs.UserSettings(), "")
	writer, _ := os.OpenFile(dirs.UserSettings(), os.O_WRONLY|os.O_TRUNC, 0)
	defer writer.Close()
	var edit sync.WaitGroup
	edit.Go(func() {
		if err := Edit(dirs, func(d *Document) error { return d.Set("verbose", true) }); err != nil {
			t.Error(err)
		}
	})
	_, _ = writer.WriteString(`{"model":`)
	_, _ = writer.WriteString(`"new"}`)
	edit.Wait()
	if got := read(dirs.UserSettings()); got != `{"model":"new","verbose":true}` {
		t.Errorf("got %s", got)
	}
}

func TestConcurrentApprovalsAllLandWithBoundedPrivateBackups(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	var edits sync.WaitGroup
	for i := range 40 {
		edits.Go(func() {
			if err := Edit(dirs, func(d *Document) error { return d.Append(KeyAllowedDomains, fmt.Sprint("h", i, ".test")) }); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if n := strings.Count(read(dirs.UserSettings()), ".test"); n != 40 {
		t.Errorf("%d of 40 approvals were saved", n)
	}
	backups, _ := filepath.Glob(filepath.Join(BackupDir(dirs), "*"))
	if len(backups) != KeptBackups {
		t.Fatalf("%d backups", len(backups))
	}
	newest := backups[len(backups)-1]
	if info, _ := os.Stat(newest); info.Mode() != 0o600 || strings.Count(read(newest), ".test") != 39 {
		t.Errorf("the newest backup has mode %v and holds:\n%s", info.Mode(), read(newest))
	}
}

func TestADanglingLinkIsKept(t *testing.T) {
	dirs := paths.ForHome(t.TempDir())
	write(t, filepath.Join(dirs.Claude, "other"), "")
	if err := os.Symlink("../dotfiles/claude.json", dirs.UserSettings()); err != nil {
		t.Fatal(err)
	}
	err := Edit(dirs, func(d *Document) error { return d.Set("verbose", true) })
	if got := read(filepath.Join(dirs.Home, "dotfiles", "claude.json")); err != nil || !strings.Contains(got, "verbose") {
		t.Errorf("got %q, %v", got, err)
	}
}
