// Package actions is what a user can ask of Paddock. The command line, the
// tray and the window all call it, and add only words.
package actions

import (
	"context"
	"errors"
	"time"

	"paddock/app/control"
	"paddock/engine/approval"
	"paddock/engine/attach"
	"paddock/engine/paths"
	"paddock/engine/settings"
)

// User acts for the user whose folders these are.
type User struct {
	Dirs paths.Dirs
}

func (u User) call(request control.Request) (control.Reply, error) {
	return control.Call(context.Background(), u.Dirs, request)
}

// State is the service's state, or what the files say when there is none.
func (u User) State() (control.State, error) {
	reply, err := u.call(control.Request{Op: control.OpState})
	if errors.Is(err, control.ErrNoService) {
		return u.stateWithoutService(), nil
	}
	if err != nil {
		return control.State{}, err
	}
	return u.forOwnSettings(*reply.State), nil
}

func (u User) stateWithoutService() control.State {
	grants, _ := approval.SavedGrants(u.Dirs) // the next service gets none either, and says why
	return control.State{
		Settings: u.Dirs.UserSettings(),
		Status:   attach.Inspect(settings.NewStore(u.Dirs), attach.Service{}),
		State:    approval.State{Prompts: []approval.Prompt{}, Grants: grants},
	}
}

// forOwnSettings keeps a service under another CLAUDE_CONFIG_DIR from speaking for this one.
func (u User) forOwnSettings(state control.State) control.State {
	if state.Settings != u.Dirs.UserSettings() {
		state.Status = attach.Inspect(settings.NewStore(u.Dirs), attach.Service{Running: true})
	}
	return state
}

// Watch calls show with the state now and after each change, until ctx ends.
// It outlasts the service: Status.Service tells whether there is one.
func (u User) Watch(ctx context.Context, show func(control.State)) {
	for {
		err := control.Stream(ctx, u.Dirs, control.Request{Op: control.OpWatch}, func(reply control.Reply) bool {
			show(u.forOwnSettings(*reply.State))
			return true
		})
		pause := 100 * time.Millisecond // a successor is usually on its way
		if errors.Is(err, control.ErrNoService) && ctx.Err() == nil {
			show(u.stateWithoutService())
			pause = time.Second
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
