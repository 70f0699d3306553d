package tray

import (
	"context"

	"fyne.io/systray"
)

var running, stop = context.WithCancel(context.Background())

// loop waits for systray to be on the bus. Its own signal comes sooner, and an icon or tooltip set in between is lost.
func loop(ready func()) {
	start, end := systray.RunWithExternalLoop(nil, nil)
	systray.SetTitle("Paddock")
	start()
	ready()
	<-running.Done()
	end()
}

// Quit removes the icon and ends Run.
func Quit() { stop() }
