package model

import "paddock/engine/sessions"

// maxPortItems is the number of ports that the menu lists. `paddock ps` lists all.
const maxPortItems = 6

// listPortItems offers each port on which a sandboxed process listens.
func (s State) listPortItems() []Item {
	var items []Item
	for _, sandbox := range s.Status.Sandboxes {
		for _, port := range sandbox.Ports {
			if port.Listening {
				items = append(items, newPortItem(sandbox, port))
			}
		}
	}
	if len(items) == 0 {
		return nil
	}
	if len(items) > maxPortItems {
		items = append(items[:maxPortItems], Item{Label: T("See the other ports with: paddock ps"), Disabled: true})
	}
	return append([]Item{{}}, items...)
}

func newPortItem(sandbox sessions.Sandbox, port sessions.Port) Item {
	publish := Item{Label: T("Publish"), Action: Action{Verb: Publish, Target: sandbox.ID, Port: port.Port}}
	if port.HostPort != 0 {
		publish = Item{Label: T("Published at 127.0.0.1:%d", port.HostPort), Disabled: true}
	}
	open := Item{Label: T("Open"), Action: Action{Verb: OpenPort, Target: sandbox.ID, Port: port.Port}}
	return Item{Label: T("Port %d (%s)", port.Port, Project(sandbox.Project)), Children: []Item{publish, open}}
}
