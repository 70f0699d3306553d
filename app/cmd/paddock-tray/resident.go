package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"paddock/app/actions"
	"paddock/app/control"
	"paddock/app/service"
	"paddock/engine/attach"
	"paddock/engine/safefile"
	"paddock/ui/model"
	"paddock/ui/notify"
	"paddock/ui/tray"
)

// resident joins the service to the tray and the notifications.
type resident struct {
	user     actions.Desktop
	notifier *notify.Notifier
	window   windowProcess
	quit     context.CancelFunc

	mu    sync.Mutex
	state model.State
	views []chan struct{}
}

func runResident(user actions.Desktop) error {
	if err := tray.CheckDesktop(); err != nil {
		return err
	}
	unlock, err := safefile.Lock(filepath.Join(user.Dirs.Runtime, "tray.lock"), 0)
	if errors.Is(err, safefile.ErrLocked) {
		// From a desktop's launcher, a message alone would look like nothing at all.
		complain("Paddock is already running. Opening its window.")
		return exec.Command(user.Tray, "--window").Start()
	}
	if err != nil {
		return err
	}
	ctx, quit := service.StopSignals()
	defer quit()
	s, err := service.Start(user.Dirs, control.Tray)
	if err != nil {
		return err
	}
	r := &resident{user: user, quit: quit, state: model.State{Status: attach.Status{State: attach.StateOff}}}
	r.notifier = notify.New(r.do, r.noteHealth)
	if state, err := user.State(); err == nil {
		r.follow(state)
	}
	go user.Watch(ctx, r.follow)
	r.prefer(user.Preferences())
	go user.WatchPreferences(ctx, r.prefer)
	go r.watchStorage(ctx)
	go r.watchWorkspaces(ctx)
	go r.draw(ctx, func(state model.State) { r.notifier.Keep(state.Notes()) })
	go r.checkHost()
	go r.welcome()
	go func() {
		for fault := range s.Faults() {
			r.fail(fault)
		}
	}()
	time.AfterFunc(3*time.Second, releaseStartupPages)
	context.AfterFunc(ctx, tray.Quit)
	tray.Run(func(t *tray.Tray) { go r.draw(ctx, t.Show) }, r.do)

	r.window.close()
	r.notifier.Close()
	unlock()
	if err = s.Stop(); err != nil {
		r.notifier.Tell(model.Failure(err))
	}
	return err
}

func (r *resident) follow(state control.State) {
	r.update(func(s *model.State) { s.Status, s.Prompts = state.Status, state.Prompts })
}

func (r *resident) prefer(p model.Preferences) {
	r.update(func(s *model.State) { s.Preferences = &p })
}

func (r *resident) update(change func(*model.State)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.state)
	for _, view := range r.views {
		select {
		case view <- struct{}{}:
		default:
		}
	}
}

func (r *resident) current() model.State {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state
}

// draw gives one view the latest state, so that a slow one holds up no other.
func (r *resident) draw(ctx context.Context, show func(model.State)) {
	stale := make(chan struct{}, 1)
	r.mu.Lock()
	r.views = append(r.views, stale)
	r.mu.Unlock()
	for ctx.Err() == nil {
		show(r.current())
		select {
		case <-stale:
		case <-ctx.Done():
		}
	}
}

func (r *resident) checkHost() {
	if !tray.HasHost() {
		note := model.NoTray()
		complain(note.Title + ". " + note.Body)
		r.notifier.Tell(note)
	}
}

func (r *resident) noteHealth(err error) {
	if muted := err != nil; muted != r.current().Muted {
		if muted {
			complain(err.Error() + "\n  answer prompts from the tray's menu, or with `paddock pending` and `paddock allow`")
		}
		r.update(func(s *model.State) { s.Muted = muted })
	}
}

// do carries out a click.
func (r *resident) do(a model.Action) {
	var err error
	switch a.Verb {
	case model.TurnOn:
		err = r.turnOn()
	case model.OpenWindow:
		if err = r.window.open(a.Target, r.fail); a.Target == model.PageSecrets {
			r.update(func(s *model.State) { s.NewSecrets = 0 })
		}
	case model.Keep:
		err = r.keep(a)
	case model.BlockFile:
		if err = r.user.Do(a); err == nil {
			r.notifier.Tell(model.Note{Title: model.T("The file is blocked"), Body: model.Blocked([]string{a.Target}, r.user.Dirs.Home), Look: model.LookOn})
		}
	case model.Quit:
		r.quit()
	default:
		err = r.user.Do(a)
	}
	preferences := r.user.Preferences()
	failure := ""
	if err != nil {
		r.fail(err)
		failure = err.Error()
	}
	r.update(func(s *model.State) { s.Failure, s.Preferences = failure, &preferences })
}

func (r *resident) fail(err error) {
	complain(err.Error())
	r.notifier.Tell(model.Failure(err))
}

func (r *resident) turnOn() error {
	offer := r.current().Status.OfferAutoAllow
	note, err := r.user.TurnOn(attach.Options{})
	if note != "" && err == nil {
		r.notifier.Tell(model.Note{Title: model.T("Paddock is on"), Body: note, Look: model.LookOn})
	}
	if offer && err == nil {
		r.notifier.Tell(model.AutoAllowOffer())
	}
	return err
}
