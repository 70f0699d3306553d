package actions

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"paddock/app/supervisor"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
)

// ListSandboxes returns the running sandboxes, oldest first, with their current ports.
// It also makes each apply the current loopback rules.
func (u User) ListSandboxes() ([]sessions.Sandbox, error) {
	sandboxes, err := sessions.ListSandboxes(u.Dirs)
	var refreshes sync.WaitGroup
	for i := range sandboxes {
		refreshes.Go(func() {
			if ports, err := supervisor.Refresh(u.Dirs, sandboxes[i].ID); err == nil {
				sandboxes[i].Ports = append([]sessions.Port{}, ports...)
			}
		})
	}
	refreshes.Wait()
	return sandboxes, err
}

// applyLoopbackRules opens newly allowed loopback ports in the running sandboxes now, and not at their next periodic check.
func (u User) applyLoopbackRules() { _, _ = u.ListSandboxes() }

// FindSandbox returns the running sandbox whose ID starts with idPrefix.
func (u User) FindSandbox(idPrefix string) (sessions.Sandbox, error) {
	sandboxes, err := sessions.ListSandboxes(u.Dirs)
	sandboxes = slices.DeleteFunc(sandboxes, func(s sessions.Sandbox) bool { return idPrefix == "" || !strings.HasPrefix(s.ID, idPrefix) })
	switch {
	case err != nil:
		return sessions.Sandbox{}, err
	case len(sandboxes) == 0:
		return sessions.Sandbox{}, fmt.Errorf("no running sandbox has the ID %.40q\n  to list them: paddock ps", idPrefix)
	case len(sandboxes) > 1:
		return sessions.Sandbox{}, fmt.Errorf("%d running sandboxes have an ID that starts with %q\n  to list them: paddock ps", len(sandboxes), idPrefix)
	}
	return sandboxes[0], nil
}

// Exec runs args in a running sandbox with this process's streams, and returns the exit status.
// It starts in cwd if that is in the sandbox's project.
func (u User) Exec(idPrefix, cwd string, args []string) (int, error) {
	found, err := u.FindSandbox(idPrefix)
	if err != nil {
		return sandbox.StatusNoSandbox, err
	}
	if !paths.Within(cwd, found.Project) {
		cwd = ""
	}
	return supervisor.Exec(u.Dirs, found.ID, cwd, args)
}

// FindProjectSandbox returns the running sandbox of the project that holds cwd. Of several, it takes the one that listens on port.
func (u User) FindProjectSandbox(cwd string, port uint16) (sessions.Sandbox, error) {
	project := u.Dirs.Project(cwd)
	sandboxes, err := u.ListSandboxes()
	if err != nil {
		return sessions.Sandbox{}, err
	}
	sandboxes = slices.DeleteFunc(sandboxes, func(s sessions.Sandbox) bool {
		return !paths.Within(cwd, s.Project) && !paths.Within(s.Project, filepath.Join(project, policy.AgentWorktrees))
	})
	listening := slices.DeleteFunc(slices.Clone(sandboxes), func(s sessions.Sandbox) bool { return !isListening(s.Ports, port) })
	if len(listening) > 0 {
		sandboxes = listening
	}
	switch len(sandboxes) {
	case 0:
		return sessions.Sandbox{}, fmt.Errorf("no sandbox is running in %s\n  to list the running ones: paddock ps", project)
	case 1:
		return sandboxes[0], nil
	}
	return sessions.Sandbox{}, fmt.Errorf("%d sandboxes are running in %s\n  choose one from `paddock ps`, and add --sandbox ID", len(sandboxes), project)
}

func isListening(ports []sessions.Port, port uint16) bool {
	return slices.ContainsFunc(ports, func(p sessions.Port) bool { return p.Port == port && p.Listening })
}

// Publish makes a port of sandbox id reachable on the host's loopback. With no HostPort it chooses one.
func (u User) Publish(id string, mapping sandbox.PortMapping) (sessions.Port, error) {
	mapping, ports, err := supervisor.Publish(u.Dirs, id, mapping)
	return sessions.Port{Port: mapping.Port, HostPort: mapping.HostPort, Listening: isListening(ports, mapping.Port)}, err
}
