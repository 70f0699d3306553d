//go:build !linux

package tray

import "fyne.io/systray"

func loop(ready func()) { systray.Run(ready, nil) }

// Quit removes the icon and ends Run.
func Quit() { systray.Quit() }
