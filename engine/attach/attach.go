// Package attach is the toggle. It edits the user's settings.json so that Claude
// Code passes each command to Paddock's shell prefix, and can undo that exactly.
//
// It also configures Claude Code's built-in sandbox, for the sessions in which a
// project or the organisation turns that on, and for systems where Paddock's cannot run.
package attach

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"paddock/engine/config"
	"paddock/engine/paths"
	"paddock/engine/sessions"
	"paddock/engine/settings"
)

// Options say how to attach.
type Options struct {
	// Port is the attached proxy's. Zero leaves the settings' ports as they are.
	Port int
	// Program is the paddock command.
	Program string
	// AutoAllow, if set, says whether sandboxed commands run without asking.
	AutoAllow *bool
	// FallbackReason, if set, selects the built-in sandbox for every session, and says why.
	FallbackReason string
}

// reloadTime exceeds the time that a running session takes to apply a change to its settings.
const reloadTime = 4 * time.Second

// On attaches. The proxy must already listen on the port.
func On(dirs paths.Dirs, options Options) error {
	isPending, err := start(dirs, options)
	if err != nil || !isPending {
		return err
	}
	return FinishTransition(dirs)
}

// start is On without FinishTransition, and reports whether that is needed.
func start(dirs paths.Dirs, options Options) (isPending bool, err error) {
	if err := installSupportFiles(dirs, options.Program); err != nil {
		return false, err
	}
	live, err := sessions.Plain(dirs)
	hasSessions := len(live) > 0 || err != nil
	err = edit(dirs, func(j *journal) {
		isPending = hasSessions && options.FallbackReason == "" && j.doc.Raw(settings.KeyEnabled) == "true"
		j.turnOn(options, isPending)
	})
	if err != nil {
		return false, err
	}
	return isPending, errors.Join(SyncSupportFiles(dirs), forgetReleasedSessions(dirs))
}

// FinishTransition turns the built-in sandbox off once the running sessions have
// loaded the prefix, so that no command runs with neither. It blocks until then.
func FinishTransition(dirs paths.Dirs) error {
	time.Sleep(reloadTime)
	return edit(dirs, func(j *journal) {
		if j.On && settings.IsPaddockPrefix(j.doc.GetString(settings.KeyShellPrefix)) {
			j.set(settings.KeyEnabled, false)
		}
	})
}

// PreviewOn returns the user's settings before and after On.
func PreviewOn(dirs paths.Dirs, options Options) (before, after []byte, err error) {
	return preview(dirs, func(j *journal) { j.turnOn(options, false) })
}

func (j *journal) turnOn(options Options, keepBuiltinSandbox bool) {
	j.On = true
	j.FallbackReason = options.FallbackReason
	if j.FallbackReason == "" {
		j.set(settings.KeyShellPrefix, GetPrefixPath(j.dirs))
		j.restore(keyNpmConfig)
	} else {
		j.restore(settings.KeyShellPrefix)
		j.setNpmConfig()
	}
	if !keepBuiltinSandbox {
		j.set(settings.KeyEnabled, j.FallbackReason != "")
	}
	j.set(settings.KeyFailIfUnavailable, true)
	j.applyModes(options.AutoAllow)
	j.set(settings.KeyStrict, true)
	if options.Port != 0 {
		j.setPorts(options.Port)
	}
	j.replaceAdditions(j.listAdditions(options.Program, nil))
}

func (j *journal) applyModes(autoAllow *bool) {
	if autoAllow != nil {
		j.set(settings.KeyAutoAllow, *autoAllow)
	} else if saved := j.Modes[settings.KeyAutoAllow]; saved != "" && j.doc.Raw(settings.KeyAutoAllow) == "" {
		j.set(settings.KeyAutoAllow, saved == "true")
	}
	if j.Wrote[settings.KeyAllowUnsandboxed] != "true" { // true only through SetMode
		j.set(settings.KeyAllowUnsandboxed, j.Modes[settings.KeyAllowUnsandboxed] == "true")
	}
	j.Modes = nil
}

func (j *journal) setPorts(port int) {
	if j.doc.Raw(settings.KeyHTTPPort) != strconv.Itoa(port) {
		live, _ := sessions.Plain(j.dirs)
		j.Predating = nil
		for _, session := range live {
			j.Predating = append(j.Predating, session.Process())
		}
	}
	for _, key := range portKeys {
		j.set(key, port)
	}
}

var portKeys = [...]string{settings.KeyHTTPPort, settings.KeySOCKSPort}

func (j *journal) removePorts() {
	for _, key := range portKeys {
		j.restore(key)
	}
	j.Predating = nil
}

// Off restores the user's settings, and remembers the modes for the next On.
func Off(dirs paths.Dirs) error {
	return restoreSettings(dirs, func(j *journal) {
		if j.Wrote[settings.KeyStrict] == "" && len(j.Added) == 0 {
			return // it is off, and a mode that was set since then stays
		}
		j.Modes = map[string]string{settings.KeyAllowUnsandboxed: strconv.FormatBool(j.Wrote[settings.KeyAllowUnsandboxed] == "true")}
		if written := j.Wrote[settings.KeyAutoAllow]; written != "" && written == j.doc.Raw(settings.KeyAutoAllow) {
			j.Modes[settings.KeyAutoAllow] = written
		}
		j.undoAll()
	})
}

// PreviewUninstall returns the user's settings before and after Uninstall.
func PreviewUninstall(dirs paths.Dirs) (before, after []byte, err error) {
	return preview(dirs, (*journal).undoAll)
}

// Uninstall removes what the toggle added, puts back what it replaced, and forgets the modes.
func Uninstall(dirs paths.Dirs) error {
	if err := restoreSettings(dirs, (*journal).undoAll); err != nil {
		return err
	}
	removeSupportFiles(dirs)
	return config.Update(dirs, func(c *config.Config) error {
		c.Attachment = nil
		return nil
	})
}

// restoreSettings applies undo, and releases the running sessions, which keep the prefix in their environment.
func restoreSettings(dirs paths.Dirs, undo func(*journal)) error {
	var createdFile, hadPrefix, usesBuiltinSandbox bool
	var userPrefix string
	err := edit(dirs, func(j *journal) {
		hadPrefix = j.Wrote[settings.KeyShellPrefix] != ""
		undo(j)
		createdFile = j.CreatedFile
		usesBuiltinSandbox = j.doc.Raw(settings.KeyEnabled) == "true"
		userPrefix = j.doc.GetString(settings.KeyShellPrefix)
	})
	if err != nil {
		return err
	}
	if info, err := os.Lstat(dirs.UserSettings()); err == nil && createdFile && info.Size() == 0 {
		_ = os.Remove(dirs.UserSettings())
	}
	if !hadPrefix || settings.IsPaddockPrefix(userPrefix) {
		return nil
	}
	releaseTime := time.Now()
	if usesBuiltinSandbox {
		releaseTime = releaseTime.Add(reloadTime) // until then a session may have neither sandbox
	}
	return releaseSessions(dirs, releaseTime)
}

func (j *journal) undoAll() {
	j.On = false
	j.FallbackReason = ""
	j.Predating = nil
	for key := range j.Wrote {
		j.restore(key)
	}
	j.removeAdded(nil)
	j.tidy()
}

// Release removes the ports, so that the built-in sandbox filters hosts itself. The prefix stays.
func Release(dirs paths.Dirs) error {
	c, err := config.Load(dirs)
	if err != nil || c.Port == 0 || c.Attachment != nil && !manages(c, dirs) {
		return err
	}
	before, after, err := preview(dirs, (*journal).removePorts)
	if err != nil && !Wanted(c, dirs) || err == nil && bytes.Equal(before, after) {
		return nil
	}
	return edit(dirs, (*journal).removePorts)
}

// UsesBuiltinSandbox reports whether the toggle is on through the built-in sandbox alone.
func UsesBuiltinSandbox(c *config.Config, dirs paths.Dirs) bool {
	return Wanted(c, dirs) && c.Attachment.Wrote[settings.KeyEnabled] == "true"
}

// Resume undoes Release and brings the entries up to date, which moves a user from the
// built-in sandbox to the prefix. It reports whether FinishTransition is needed.
// It does not restore a sandbox that was turned off by hand.
func Resume(dirs paths.Dirs, options Options) (isPending bool, err error) {
	view, err := settings.NewStore(dirs).View("")
	if err != nil || !Wanted(view.Config, dirs) {
		return false, err
	}
	switch usesBuiltinSandbox := UsesBuiltinSandbox(view.Config, dirs); {
	case usesBuiltinSandbox && view.User().Raw(settings.KeyEnabled) != "true":
		return false, Off(dirs)
	case usesBuiltinSandbox:
		return start(dirs, options)
	case view.GetConfinement().Prefix == "":
		return false, nil // Inspect reports it
	}
	if err := installSupportFiles(dirs, options.Program); err != nil {
		return false, err
	}
	return false, edit(dirs, func(j *journal) {
		if j.On && options.Port != 0 {
			j.setPorts(options.Port)
			j.replaceAdditions(j.listAdditions(options.Program, listBuiltinSessions(dirs)))
		}
	})
}

// Wanted reports whether the user last turned the toggle on.
func Wanted(c *config.Config, dirs paths.Dirs) bool { return manages(c, dirs) && c.Attachment.On }

func manages(c *config.Config, dirs paths.Dirs) bool {
	return c.Attachment != nil && c.Attachment.Settings == dirs.UserSettings()
}

// SetMode sets settings.KeyAutoAllow or settings.KeyAllowUnsandboxed.
func SetMode(dirs paths.Dirs, key string, on bool) error {
	view, err := settings.NewStore(dirs).View("")
	if err != nil {
		return err
	}
	if lock, locked := view.Locked(key); locked {
		return lockedError(lock)
	}
	return edit(dirs, func(j *journal) {
		j.set(key, on)
		if j.Modes != nil {
			j.Modes[key] = strconv.FormatBool(on)
		}
	})
}

func lockedError(lock settings.Entry) error {
	return fmt.Errorf("your organisation has set %s to %s in %s\n  only your administrator can change it", lock.Source.Key, lock.Text, lock.Source.File)
}
