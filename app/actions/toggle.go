package actions

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strconv"

	"paddock/app/control"
	"paddock/app/service"
	"paddock/engine/attach"
	"paddock/engine/doctor"
	"paddock/engine/sandbox"
	"paddock/engine/settings"
)

// CheckToggle says why the toggle cannot be turned on, if it cannot. Otherwise it returns the
// reason for which Claude Code's own sandbox must be used in place of Paddock's, or "".
func (u User) CheckToggle() (fallbackReason string, err error) {
	view, err := settings.NewStore(u.Dirs).View("")
	if err != nil {
		return "", err
	}
	if err := errors.Join(attach.Obstacle(view), sandbox.Check(context.Background())); err != nil {
		return "", err
	}
	fallbackReason = doctor.FindFallbackReason(context.Background(), u.Dirs)
	if lock, _ := view.Locked(settings.KeyEnabled); fallbackReason == "" && lock.Text != "true" {
		return "", nil
	}
	return fallbackReason, errors.Join(attach.BuiltinObstacle(view), checkSocat(view))
}

func checkSocat(view *settings.View) error {
	program := "socat"
	if e, set := view.Value("sandbox.socatPath"); set {
		program = e.Text
	}
	if _, err := exec.LookPath(program); err != nil && runtime.GOOS == "linux" {
		return fmt.Errorf("%s is not installed, and Claude Code's sandbox needs it\n  to install it: sudo apt install socat", program)
	}
	return nil
}

// TurnOn sandboxes a plain `claude`, starting the service if need
// be. A zero port keeps the usual one. The note, if any, is for the user.
func (u User) TurnOn(o attach.Options) (note string, err error) {
	o.FallbackReason, err = u.CheckToggle()
	if err != nil {
		return "", err
	}
	if err := u.EnsureService(); err != nil {
		return "", err
	}
	reply, err := u.call(control.Request{Op: control.OpListen, Port: o.Port})
	if err != nil {
		return "", err
	}
	o.Port = reply.Port
	if o.Program, err = service.Program(); err != nil {
		return "", err
	}
	if view, err := settings.NewStore(u.Dirs).View(""); err == nil {
		ours := view.Config.Attachment != nil && view.Config.Attachment.Wrote[settings.KeyHTTPPort] != ""
		if port := view.User().Raw(settings.KeyHTTPPort); port != "" && port != strconv.Itoa(o.Port) && !ours {
			note = "Paddock's proxy replaces yours on port " + port + " until you turn it off."
		}
	}
	return note, attach.On(u.Dirs, o)
}

// EnsureService starts a background service unless one runs for these settings.
func (u User) EnsureService() error {
	reply, err := u.call(control.Request{Op: control.OpState})
	if errors.Is(err, control.ErrNoService) {
		return service.Spawn(u.Dirs, control.Background)
	}
	if err == nil && reply.State.Settings != u.Dirs.UserSettings() {
		return fmt.Errorf("the running service follows %s, not %s\n  start it with the same CLAUDE_CONFIG_DIR, or use `paddock run` here",
			reply.State.Settings, u.Dirs.UserSettings())
	}
	return err
}

// TurnOff restores the user's settings. The proxy stays for the sessions that use it.
func (u User) TurnOff() error {
	view, err := settings.NewStore(u.Dirs).View("")
	if err != nil {
		return err
	}
	if lock, locked := view.Locked(settings.KeyEnabled); locked && lock.Text == "true" && !attach.Wanted(view.Config, u.Dirs) {
		return fmt.Errorf("your organisation keeps the sandbox on in %s", lock.Source.File)
	}
	return attach.Off(u.Dirs)
}

// SetAutoAllow says whether sandboxed commands run without asking.
func (u User) SetAutoAllow(on bool) error { return attach.SetMode(u.Dirs, settings.KeyAutoAllow, on) }

// SetAllowUnsandboxed says whether a failed command may be retried outside the sandbox.
func (u User) SetAllowUnsandboxed(on bool) error {
	return attach.SetMode(u.Dirs, settings.KeyAllowUnsandboxed, on)
}

// InspectProject is State, with the status of a session that would start in cwd.
func (u User) InspectProject(cwd string) (control.State, error) {
	state, err := u.State()
	state.Status.AddProject(settings.NewStore(u.Dirs), cwd)
	return state, err
}
