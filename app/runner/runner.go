// Package runner builds confined commands from the settings: the file policy,
// the proxy, the certificates and the environment. `paddock run` and the shell
// prefix both use it.
package runner

import (
	"context"
	"io"
	"log"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"paddock/app/control"
	"paddock/engine/activity"
	"paddock/engine/approval"
	"paddock/engine/credentials"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/proxy"
	"paddock/engine/sandbox"
	"paddock/engine/settings"
)

// Observer describes a Runner's commands, and receives what happens to them.
// Its functions may be called from any goroutine.
type Observer struct {
	// GetCommand returns the command line to name in a prompt, and its outline for the log. It is required.
	GetCommand   func() (line, outline string)
	OnRequest    func(proxy.Event)
	OnUnreviewed func(path string)
}

// Runner holds what the commands of one sandbox share: the proxy, its tokens and the log.
type Runner struct {
	Store    *settings.Store
	observer Observer
	log      *activity.Log
	current  atomic.Pointer[network]
	seenKeys sync.Map

	mu         sync.Mutex
	proxy      *proxy.Server
	inspection inspection
}

// network is the proxy's configuration for the latest command.
type network struct {
	requester approval.Asker
	gate      *proxy.Gate
}

// New returns a Runner, which the caller closes.
func New(dirs paths.Dirs, observer Observer) *Runner {
	log.SetOutput(io.Discard) // net/http would print an unsolicited response, which may contain a token
	return &Runner{Store: settings.NewStore(dirs), observer: observer, log: activity.Open(dirs)}
}

// Close closes the proxy's connections and flushes the log.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.proxy != nil {
		r.proxy.Close()
	}
	r.inspection.close()
	_ = r.log.Flush()
}

// Options add to the settings for one command.
type Options struct {
	// SessionID identifies the requester in prompts and in the log.
	SessionID string
	// HostEnv is the environment before secrets are removed.
	HostEnv []string
	// KeepEnv names variables to pass although they look secret, or sets them as NAME=VALUE.
	KeepEnv []string
	// RequiredEnv names variables that pass even if the settings hide them.
	RequiredEnv []string
	Files       []policy.PathRule
	Domains     []settings.DomainRule
}

// DroppedVariables names the host's variables that a command does not receive.
type DroppedVariables struct {
	All []string
	// Secrets omits those that lead to the desktop or to Claude Code.
	Secrets []string
}

// Configure sets the policy, proxy and environment of command from view.
func (r *Runner) Configure(command *sandbox.Command, view *settings.View, options Options) (dropped DroppedVariables, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	command.Dir = view.Cwd
	command.Dirs = view.Dirs
	command.Files, err = BuildFilePolicy(view)
	if err != nil {
		return dropped, err
	}
	command.Files.Add(options.Files...)
	if err := r.inspection.update(r.Store, view); err != nil {
		return dropped, err
	}
	if r.inspection.authority != nil {
		command.Files.Add(policy.Grant(policy.Readable, "the sandbox's certificates", r.inspection.bundleDir))
	}
	options.KeepEnv = slices.Concat(options.KeepEnv, configureSockets(command, view))
	command.Env = buildEnv(view, options, r.inspection.env)
	dropped.All = credentials.ListDropped(options.HostEnv, command.Env)
	dropped.Secrets = credentials.ListDroppedSecrets(options.HostEnv, command.Env)

	r.current.Store(r.buildNetwork(view, options))
	if r.proxy == nil {
		r.proxy = NewProxy(r.Store, view.Cwd, func(net.Conn) (*proxy.Gate, error) { return r.current.Load().gate, nil })
	}
	command.Proxy = r.proxy
	command.Loopback = r.ListLoopback()
	command.OnUnreviewed = r.observer.OnUnreviewed
	return dropped, nil
}

func buildEnv(view *settings.View, options Options, added []string) []string {
	hidden := slices.DeleteFunc(view.HiddenVariables(), func(name string) bool { return credentials.MatchName(options.RequiredEnv, name) })
	env := credentials.FilterEnv(options.HostEnv, slices.Concat(view.Config.KeepEnv, options.KeepEnv, options.RequiredEnv))
	env = slices.DeleteFunc(env, func(variable string) bool { return slices.Contains(hidden, getVariableName(variable)) })
	env = append(env, added...)
	for _, variable := range options.KeepEnv {
		if strings.Contains(variable, "=") {
			env = append(env, variable)
		}
	}
	return env
}

func getVariableName(variable string) string {
	name, _, _ := strings.Cut(variable, "=")
	return name
}

func (r *Runner) buildNetwork(view *settings.View, options Options) *network {
	dirs := view.Dirs
	requester := approval.Asker{Project: dirs.Project(view.Cwd), Cwd: view.Cwd, Session: options.SessionID, ClaudeDir: dirs.Claude}
	return &network{requester: requester, gate: &proxy.Gate{
		Rules: r.Store.NetworkWith(view.Cwd, options.Domains),
		Ask: func(ctx context.Context, destination policy.Destination) policy.Decision {
			requester := requester
			line, _ := r.observer.GetCommand()
			requester.Command = MaskCommand(r.Store, line)
			return control.Ask(ctx, dirs, destination, requester)
		},
		Report: func(event proxy.Event) {
			_, outline := r.observer.GetCommand()
			r.log.Add(NewLogRow(requester, outline, event))
			if r.observer.OnRequest != nil {
				r.observer.OnRequest(event)
			}
		},
		Authority: r.inspection.authority,
		Tokens:    r.inspection.tokens,
	}}
}

// ListLoopback returns the host's loopback ports that the settings allow now. Unreadable settings allow none.
func (r *Runner) ListLoopback() []policy.Destination {
	current := r.current.Load()
	if current == nil {
		return nil
	}
	rules, err := current.gate.Rules()
	if err != nil {
		return nil
	}
	return rules.Loopback()
}

// LogPath logs a refused access to path.
func (r *Runner) LogPath(path string, decision policy.Decision) {
	requester := r.current.Load().requester
	_, outline := r.observer.GetCommand()
	r.log.Add(activity.Row{Project: requester.Project, Session: requester.Session, Command: outline, Path: path, Decision: decision})
}

// IsFirstTime reports whether it has not been called with key before. It keeps a session from repeating a message.
func (r *Runner) IsFirstTime(key string) bool {
	_, wasSeen := r.seenKeys.LoadOrStore(key, true)
	return !wasSeen
}
