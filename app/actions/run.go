package actions

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"paddock/app/hook"
	"paddock/app/runner"
	"paddock/app/supervisor"
	"paddock/engine/agent"
	"paddock/engine/policy"
	"paddock/engine/proxy"
	"paddock/engine/sandbox"
	"paddock/engine/sessions"
	"paddock/engine/settings"
)

// Run is a command to confine under the settings of its directory.
type Run struct {
	// Command needs Args, Dir and OnWarning. Its policy, proxy and environment are filled in.
	sandbox.Command
	// Keep names variables to pass on though they look secret, or sets them as NAME=VALUE.
	Keep []string
	// AllowRead and AllowWrite open paths for this run only.
	AllowRead, AllowWrite []string
	// OnEvent, if set, receives each request, from any goroutine.
	OnEvent func(proxy.Event)
	// StderrIsTerminal says that the command's error messages cannot be inspected.
	StderrIsTerminal bool

	// Report receives what the sandbox denied.
	Report runner.Report
	// Domains are the hosts that were allowed beside the settings.
	Domains []settings.DomainRule
}

// maxListedCommand bounds the command line in `paddock ps`.
const maxListedCommand = 1000

// Run runs r to its end, as sandbox.Command does.
func (u User) Run(ctx context.Context, r *Run) (exit sandbox.Exit, err error) {
	exit.Status = sandbox.StatusNoSandbox
	args := r.Args
	line := strings.Join(args, " ")
	getOutline := sync.OnceValue(func() string { return cmp.Or(runner.OutlineArgs(args), filepath.Base(args[0])) })
	getCommand := func() (string, string) { return line, getOutline() }
	var wrappedAgent hook.WrappedAgent
	commandRunner := runner.New(u.Dirs, runner.Observer{
		GetCommand:   getCommand,
		OnUnreviewed: r.Report.AddUnreviewed,
		OnRequest: func(event proxy.Event) {
			r.Report.AddRequest(event)
			wrappedAgent.Report.AddRequest(event)
			if r.OnEvent != nil {
				r.OnEvent(event)
			}
		},
	})
	defer commandRunner.Close()
	view, err := commandRunner.Store.View(r.Dir)
	if err != nil {
		return exit, err
	}
	id := newSandboxID()
	options := runner.Options{SessionID: "run-" + id, HostEnv: os.Environ(), KeepEnv: r.Keep, Files: r.listFlagRules(view)}
	profile := agent.Find(args[0])
	if profile != nil {
		wrapped, wrapErr := r.wrapAgent(profile, view, &options)
		if wrapErr != nil {
			return exit, wrapErr
		}
		defer func() { err = errors.Join(err, wrapped.Close()) }()
	}
	dropped, err := commandRunner.Configure(&r.Command, view, options)
	if err != nil {
		return exit, err
	}
	location := runner.Location{Dir: r.Dir, Home: u.Dirs.Home, Evaluate: runner.NewLazyEvaluator(r.Files)}
	if err := r.checkFlagRules(view, location); err != nil {
		return exit, err
	}
	r.OnBlocked = func(path string, decision policy.Decision) {
		commandRunner.LogPath(path, decision)
		r.Report.AddPath(path, decision)
	}
	writes := commandRunner.NewWriteHandler(runner.WriteOptions{
		Location: location, Reports: []*runner.Report{&r.Report, &wrappedAgent.Report}, GetCommand: getCommand,
		IsPerProcessGroup: true, IsWrappedAgent: profile != nil,
	})
	r.AskWrite = writes.Ask
	r.OnDeniedWrite = writes.RecordDenial
	wrappedAgent.OnToolResult = writes.ReportOutsideWrites
	wrappedAgent.Location = location
	wrappedAgent.OnDeniedPath = commandRunner.LogPath
	var server *supervisor.Server
	r.OnReady = func(session *sandbox.Session) (err error) {
		record := sessions.Sandbox{ID: id, Project: u.Dirs.Project(r.Dir), Command: line[:min(len(line), maxListedCommand)]}
		server, err = supervisor.Serve(record, session, commandRunner)
		if err != nil {
			r.OnWarning("`paddock ps`, `exec` and `publish` cannot reach this sandbox: " + err.Error())
		}
		if profile != nil && profile.HookPort != 0 {
			return session.Serve(profile.HookPort, wrappedAgent.Serve)
		}
		return nil
	}
	exit, err = r.Run(ctx)
	if server != nil {
		server.Close()
	}
	hasFailed := exit.Status != 0 && exit.Signal == 0 && err == nil
	writes.Close()
	writes.ReportOutsideWrites(line, hasFailed)
	if hasFailed {
		r.Report.AddHiddenToolDirs(r.Files, r.Dir)
		r.Report.AddVariables(dropped.Secrets, "to pass one on: paddock run --env NAME")
		if r.StderrIsTerminal {
			r.Report.AddSuspectArguments(location, strings.Join(args[1:], "\n"))
		}
	}
	return exit, err
}

func newSandboxID() string {
	id := make([]byte, 4)
	_, _ = rand.Read(id)
	return hex.EncodeToString(id)
}

// wrapAgent adds what a whole agent needs to r and options. The caller closes the result.
func (r *Run) wrapAgent(profile *agent.Profile, view *settings.View, options *runner.Options) (*agent.Wrapped, error) {
	if profile.Check != nil {
		if err := profile.Check(r.Args[1:]); err != nil {
			return nil, err
		}
	}
	wrapped, err := profile.Wrap(view)
	if err != nil {
		return nil, err
	}
	r.Args = slices.Concat(r.Args[:1], profile.Args, r.Args[1:])
	r.Domains = wrapped.Domains
	options.Files = append(options.Files, wrapped.Files...)
	options.Domains = wrapped.Domains
	options.RequiredEnv = profile.Variables
	options.KeepEnv = slices.Concat(wrapped.Env, options.KeepEnv)
	return wrapped, nil
}

func (r *Run) listFlagRules(view *settings.View) []policy.PathRule {
	var rules []policy.PathRule
	for effect, all := range map[policy.Effect][]string{policy.Readable: r.AllowRead, policy.Writable: r.AllowWrite} {
		for _, path := range all {
			rule := policy.Rule{Text: path, Source: policy.Source{Scope: policy.User, File: "the command line"}}
			// A path on the command line also lifts a default that hides it.
			for _, effect := range slices.Compact([]policy.Effect{policy.Readable, effect}) {
				rules = append(rules, policy.PathRule{Rule: rule, Effect: effect, Strength: policy.Listed, Path: view.Dirs.Expand(view.Cwd, path)})
			}
		}
	}
	return rules
}

// checkFlagRules fails if a path of AllowRead or AllowWrite would stay closed.
func (r *Run) checkFlagRules(view *settings.View, location runner.Location) error {
	for _, rule := range r.listFlagRules(view) {
		if _, err := os.Stat(rule.Path); err != nil || rule.Text == "" {
			return fmt.Errorf("cannot allow %q: it does not exist\n  create it first, or allow its parent directory", rule.Text)
		}
		decision := location.Evaluate(rule.Path).Read()
		if rule.Effect == policy.Writable {
			decision = location.Evaluate(rule.Path).Write()
		}
		if decision.Verdict != policy.Allow {
			return fmt.Errorf("cannot allow %s: %s\n  %s", rule.Path, decision.Why(), decision.Mend)
		}
	}
	return nil
}
