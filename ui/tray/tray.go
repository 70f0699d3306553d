// Package tray draws the icon and its menu from a model.State.
package tray

import (
	"runtime"
	"slices"
	"strings"

	"fyne.io/systray"

	"paddock/assets"
	"paddock/ui/model"
)

// Tray is the icon. Use it from one goroutine at a time.
type Tray struct {
	do      func(model.Action)
	look    model.Look
	tooltip string
	menu    []model.Item
	drawn   []*systray.MenuItem // the top level, nil for a separator
}

// Run shows the icon until Quit, and must be called from the main goroutine.
// It calls ready once the Tray can be drawn, and do for each click.
func Run(ready func(*Tray), do func(model.Action)) {
	loop(func() { ready(&Tray{do: do}) })
}

// Show redraws what has changed.
func (t *Tray) Show(state model.State) {
	if look := state.Look(); look != t.look {
		t.look = look
		if icon := assets.TrayIcon(string(look), runtime.GOOS); runtime.GOOS == "darwin" {
			systray.SetTemplateIcon(icon, icon)
		} else {
			systray.SetIcon(icon)
		}
	}
	if tooltip := state.Tooltip(); tooltip != t.tooltip {
		t.tooltip = tooltip
		systray.SetTooltip(tooltip)
	}
	menu := state.Menu()
	if slices.EqualFunc(menu, t.menu, sameButCaption) {
		for i, item := range menu {
			if item.Label != t.menu[i].Label {
				t.drawn[i].SetTitle(literal(item.Label))
			}
		}
	} else {
		// New items get new IDs, so a click on the old menu can reach nothing new.
		systray.ResetMenu()
		t.drawn = t.add(nil, menu)
	}
	t.menu = menu
}

// sameButCaption lets a line that does nothing change its text without closing an open submenu.
func sameButCaption(a, b model.Item) bool {
	if a.Disabled && b.Disabled && a.Action == (model.Action{}) {
		b.Label = a.Label
	}
	return same(a, b)
}

func same(a, b model.Item) bool {
	return a.Label == b.Label && a.Action == b.Action && a.Checked == b.Checked && a.Disabled == b.Disabled &&
		slices.EqualFunc(a.Children, b.Children, same)
}

func (t *Tray) add(parent *systray.MenuItem, items []model.Item) []*systray.MenuItem {
	plain, checkbox, separator := systray.AddMenuItem, systray.AddMenuItemCheckbox, systray.AddSeparator
	if parent != nil {
		plain, checkbox, separator = parent.AddSubMenuItem, parent.AddSubMenuItemCheckbox, parent.AddSeparator
	}
	drawn := make([]*systray.MenuItem, len(items))
	for i, item := range items {
		switch {
		case item.Label == "":
			separator()
			continue
		case item.Checkable:
			drawn[i] = checkbox(literal(item.Label), "", item.Checked)
		default:
			drawn[i] = plain(literal(item.Label), "")
		}
		if item.Disabled {
			drawn[i].Disable()
		} else if item.Action.Verb != "" {
			go func(clicks <-chan struct{}) {
				for range clicks { // closed when the item is removed
					t.do(item.Action)
				}
			}(drawn[i].ClickedCh)
		}
		t.add(drawn[i], item.Children)
	}
	return drawn
}

// literal doubles the character that a menu would take for a mnemonic, and so show a different host.
func literal(label string) string {
	switch runtime.GOOS {
	case "darwin":
		return label
	case "windows":
		return strings.ReplaceAll(label, "&", "&&")
	}
	return strings.ReplaceAll(label, "_", "__")
}
