package actions

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"paddock/app/control"
	"paddock/app/service"
	"paddock/engine/attach"
	"paddock/engine/config"
	"paddock/engine/hostexec"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
	"paddock/engine/settings"
	"paddock/engine/transcripts"
	"paddock/engine/watch"
	"paddock/ui/model"
)

// Desktop is a User as the tray and the window see one: the same actions, in types that ui may import.
type Desktop struct {
	User
	Tray string // the path of paddock-tray
}

// Do carries out a click that needs no window.
func (d Desktop) Do(a model.Action) (err error) {
	switch a.Verb {
	case model.TurnOn:
		_, err = d.TurnOn(attach.Options{})
	case model.TurnOff:
		err = d.TurnOff()
	case model.AutoAllow:
		err = d.SetAutoAllow(a.On)
	case model.AllowUnsandboxed:
		err = d.SetAllowUnsandboxed(a.On)
	case model.Answer:
		if err = d.Answer(a.Target, a.Answer); err != nil && err.Error() == control.AlreadyAnswered {
			err = nil
		}
	case model.Trust:
		err = d.Trust(a.Target, a.Digest)
	case model.Keep:
		err = transcripts.SetDays(d.Dirs, a.Days)
	case model.Record:
		err = transcripts.SetRecording(d.Dirs, a.On)
	case model.BlockFile:
		err = transcripts.BlockFiles(d.Dirs, a.Target)
	case model.Quiet:
		err = config.Update(d.Dirs, func(c *config.Config) error { c.Quiet = a.On; return nil })
	case model.HideHome:
		err = config.Update(d.Dirs, func(c *config.Config) error { c.HideHome = a.On; return nil })
	case model.StartAtLogin:
		err = d.SetStartAtLogin(map[bool]string{true: d.Tray}[a.On])
	case model.OpenFile:
		err = openWithDesktop(a.Target)
	case model.Publish, model.OpenPort:
		var port sessions.Port
		port, err = d.Publish(a.Target, sandbox.PortMapping{Port: a.Port})
		if err == nil && a.Verb == model.OpenPort {
			err = openWithDesktop(port.GetURL())
		}
	default:
		err = errors.New("there is no action called " + strconv.Quote(string(a.Verb)))
	}
	return err
}

// openWithDesktop opens a file or a URL in the user's default program.
func openWithDesktop(target string) error {
	opener := cmp.Or(map[string]string{"darwin": "open", "windows": "explorer"}[runtime.GOOS], "xdg-open")
	if err := start(hostexec.Command(context.Background(), opener, target)); err != nil {
		return fmt.Errorf("cannot open %s: %w", target, err)
	}
	return nil
}

func start(cmd *exec.Cmd) error {
	err := cmd.Start()
	if err == nil {
		go func() { _ = cmd.Wait() }()
	}
	return err
}

// StartTray starts the tray, and with it the service. It reports a tray that fails at once.
func (d Desktop) StartTray() error {
	cmd := exec.Command(d.Tray)
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			return fmt.Errorf("the tray did not start (%w)\n  to see why, run it in a terminal: paddock-tray", err)
		}
	case <-time.After(time.Second):
	}
	return nil
}

// WatchState is Watch, without reports of no change.
func (d Desktop) WatchState(ctx context.Context, show func(model.State)) {
	var last control.State
	d.Watch(ctx, func(state control.State) {
		if !reflect.DeepEqual(state, last) {
			last = state
			show(model.State{Status: state.Status, Prompts: state.Prompts})
		}
	})
}

// Preferences leaves out what unreadable settings would say. The status reports those.
func (d Desktop) Preferences() model.Preferences {
	p := model.Preferences{AtLogin: d.StartsAtLogin(), NoSandbox: runtime.GOOS == "windows"}
	if c, err := config.Load(d.Dirs); err == nil {
		p.Quiet, p.HideHome, p.FirstRun = c.Quiet, c.HideHome, c.Attachment == nil
	}
	p.WorkspaceDays, _ = d.WorkspaceDays()
	p.Retention, _ = transcripts.ReadRetention(d.Dirs)
	if view, err := d.View(""); err == nil {
		_, p.KeepLocked = view.Locked(settings.KeyCleanupDays)
		for _, entry := range view.List(settings.KeyExcludedCommands) {
			p.Excluded = append(p.Excluded, entry.Text)
		}
	}
	return p
}

// WatchPreferences calls show now and whenever a file behind the Preferences changes.
func (d Desktop) WatchPreferences(ctx context.Context, show func(model.Preferences)) {
	files := func() []string {
		paths := append(d.loginFiles(), config.Path(d.Dirs), d.Dirs.Managed)
		found, _ := settings.NewStore(d.Dirs).Files("")
		for _, file := range found {
			paths = append(paths, file.Path)
		}
		return paths
	}
	_ = follow(ctx, files, pace{settle: 50 * time.Millisecond}, func() { show(d.Preferences()) }) // they are shown once even so
}

// pace is how soon a change is acted on: after settle, or rest times as long as the last one took.
type pace struct {
	settle time.Duration
	rest   int
}

// follow calls changed now and after each change to files.
func follow(ctx context.Context, files func() []string, p pace, changed func()) error {
	watcher, err := watch.New()
	if err != nil {
		changed()
		return err
	}
	defer watcher.Close()
	for {
		watcher.Follow(files())
		start := time.Now()
		changed()
		if !watcher.Wait(ctx, max(p.settle, time.Duration(p.rest)*time.Since(start))) {
			return nil
		}
	}
}

// ProposeOn previews TurnOn.
func (d Desktop) ProposeOn(autoAllow bool) (model.Proposal, error) {
	fallbackReason, err := d.CheckToggle()
	if err != nil {
		return model.Proposal{}, err
	}
	program, err := service.Program()
	if err != nil {
		return model.Proposal{}, err
	}
	// The service picks the first port, and a preview must not start it.
	const unpicked = 65535
	port := cmp.Or(d.stateWithoutService().Status.Port, unpicked)
	before, after, err := attach.PreviewOn(d.Dirs, attach.Options{Port: port, AutoAllow: &autoAllow, Program: program, FallbackReason: fallbackReason})
	after = bytes.ReplaceAll(after, fmt.Appendf(nil, `ProxyPort": %d`, unpicked), []byte(`ProxyPort": PORT`))
	return d.proposal(before, after, func() error { _, err := d.TurnOn(attach.Options{AutoAllow: &autoAllow}); return err }), err
}

func (d Desktop) proposal(before, after []byte, apply func() error) model.Proposal {
	patch := string(diff.Diff("", before, "", after))
	return model.Proposal{File: d.Dirs.UserSettings(), Diff: patch[max(0, strings.Index(patch, "@@")):], Apply: apply}
}
