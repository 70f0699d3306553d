//go:build unix

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox/internal/launcher"
	"paddock/engine/sandbox/internal/plan"
	"paddock/engine/sandbox/internal/toolenv"
	"paddock/engine/sandbox/stage"
)

// Session runs processes in one long-lived sandbox, so that they share /tmp, the loopback and process IDs.
//
// When a command's file policy differs from the sandbox's, it gets a new sandbox.
// The previous one ends with its last process. Until then its listening ports are
// forwarded to the new one, and with Command.TempDir both have the same /tmp.
//
// The zero value is an empty Session. Its methods are safe for concurrent use.
type Session struct {
	mu sync.Mutex
	// instances ends with the current sandbox.
	instances []*instance
	// lastCommand is nil if the Session belongs to Command.Run.
	lastCommand *Command
	loopback    []policy.Destination
	published   []publication
	isClosed    bool
}

var errSessionClosed = errors.New("the sandbox has ended")

func (s *Session) getCurrent() *instance {
	if len(s.instances) == 0 {
		return nil
	}
	return s.instances[len(s.instances)-1]
}

// Start starts process under the policy, environment and proxy of c, whose Args and streams are ignored.
// A nil c means the settings of the previous command. Every c must have the same Proxy.
// The error is a *StartError if the program could not be executed.
func (s *Session) Start(c *Command, process Process) (*Child, error) {
	if len(process.Args) == 0 {
		return nil, errNoCommand
	}
	if err := checkStreams(process.Stdin, process.Stdout, process.Stderr); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c = cmp.Or(c, s.lastCommand)
	if s.isClosed || c == nil && s.getCurrent() == nil {
		return nil, errSessionClosed
	}
	if c != nil {
		if err := s.prepareInstance(c); err != nil {
			return nil, err
		}
	}
	current := s.getCurrent()
	dir := cmp.Or(process.Dir, current.plan.Dir)
	if access := current.plan.Evaluate(dir); !access.Visible() && dir != current.plan.Dir {
		if c != nil {
			c.OnWarning(fmt.Sprintf("started in %s, because %s is not visible: %s", current.plan.Dir, dir, access.Read().Why()))
		}
		dir = current.plan.Dir
	}
	request := stage.Process{Args: process.Args, Dir: dir, Env: replaceVariables(current.setup.Env, append(process.Env, "PWD="+dir))}
	var streams []int
	if process.Terminal {
		request.Options = []string{stage.NewTerminal}
	} else {
		streams = []int{int(process.Stdin.Fd()), int(process.Stdout.Fd()), int(process.Stderr.Fd())}
	}
	c = cmp.Or(c, current.command)
	current.beginCommand(c, process)
	child := s.newChild(current, process)
	if err := current.spawn(child, request, streams); err != nil {
		current.updateRunning()
		return nil, err
	}
	return child, nil
}

// prepareInstance makes the current instance one that enforces c on the file system as it is now.
func (s *Session) prepareInstance(c *Command) error {
	if err := c.setDefaults(); err != nil {
		return err
	}
	s.lastCommand = c
	for _, i := range s.instances {
		wasBusy := i.isBusy()
		if wasBusy {
			i.reportUnreviewed(i.command.OnUnreviewed)
		}
		i.updateRunning()
		if wasBusy && i.hasEnded() || i.getBreach() != nil {
			c.OnRestart("the sandbox was restarted, and its background processes have ended: " + cmp.Or(i.getBreach(), ErrKilled).Error())
			i.process.Close()
		}
	}
	p, err := plan.New(c.buildRequest())
	if err != nil {
		return err
	}
	fingerprint := p.ComputeFingerprint()
	current := s.getCurrent()
	if current != nil && current.reuse(p, fingerprint) {
		defer p.Close()
	} else {
		previous := current
		// An idle sandbox ends first, so that the new one gets its cache layers.
		if previous != nil && !previous.isBusy() {
			previous.close()
			s.instances = s.instances[:len(s.instances)-1]
		}
		current, err = startPersistentInstance(p, c)
		if err != nil {
			return err
		}
		current.fingerprint = fingerprint
		s.instances = append(s.instances, current)
		if previous != nil && previous.isBusy() {
			c.OnRestart("the file rules changed, so this command runs in a new sandbox with the same /tmp\n" +
				"  earlier background processes still run and their ports are reachable, but ps and kill do not see them")
		}
	}
	s.loopback = c.Loopback
	s.removeIdleInstances()
	s.updateForwarding()
	return nil
}

func startPersistentInstance(p *plan.Plan, c *Command) (*instance, error) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		p.Close()
		return nil, err
	}
	defer null.Close()
	p.PinInodes()
	return startInstance(p, c.Proxy, launcher.Options{Stderr: null}, stage.Persistent)
}

func (s *Session) removeIdleInstances() {
	current := s.getCurrent()
	s.instances = slices.DeleteFunc(s.instances, func(i *instance) bool {
		isIdle := i != current && !i.isBusy()
		if isIdle {
			i.close()
		}
		return isIdle
	})
}

// IsBusy reports whether a process was running at the last Wait or Refresh.
func (s *Session) IsBusy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.instances, (*instance).isBusy)
}

// Refresh replaces Command.Loopback with loopback, releases the sandboxes whose
// background processes have ended, and returns the ports on which processes listen, sorted.
func (s *Session) Refresh(loopback []policy.Destination) []uint16 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.getCurrent() == nil {
		return nil
	}
	var ports []uint16
	for _, i := range s.instances {
		// An ended sandbox is left for the next command, which reports it.
		if s.lastCommand != nil && i.isBusy() && !i.hasProcesses() && !i.hasEnded() {
			i.updateRunning()
		}
		ports = append(ports, i.listProcessPorts()...)
	}
	s.loopback = loopback
	s.removeIdleInstances()
	s.updateForwarding()
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Close kills every process, and returns once none is left.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isClosed = true
	for _, p := range s.published {
		_ = p.listener.Close()
	}
	for _, i := range s.instances {
		i.close()
	}
	s.instances = nil
}

func (c *Command) buildRequest() plan.Request {
	request := plan.Request{
		Dir: c.Dir, Env: c.Env, Dirs: c.Dirs, Files: c.Files, Layer: c.Layer, Root: c.Root,
		Loopback: c.Loopback, Sockets: c.Sockets, AllSockets: c.AllSockets, LocalBinding: c.LocalBinding, MachServices: c.MachServices,
		PathBased: !backend.UsesNamespaces(), UsesBroker: c.Layer == nil && backend.HasBroker(), OnWarning: c.OnWarning,
	}
	if c.TempDir != "" {
		request.TempDir = paths.Real(c.TempDir)
	}
	for _, mapping := range c.listPortMappings() {
		request.PublishedPorts = append(request.PublishedPorts, mapping.Port)
	}
	toolenv.CreatePnpmStore(request)
	return request
}

// replaceVariables returns env with each of replacements in place of any variable of the same name.
func replaceVariables(env, replacements []string) []string {
	kept := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		prefix := variable[:strings.IndexByte(variable, '=')+1]
		return slices.ContainsFunc(replacements, func(replacement string) bool { return strings.HasPrefix(replacement, prefix) })
	})
	return append(kept, replacements...)
}
