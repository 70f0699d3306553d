//go:build unix

package sandbox

import (
	"context"
	"errors"
	"syscall"

	"paddock/engine/sandbox/internal/launcher"
	"paddock/engine/sandbox/internal/plan"
	"paddock/engine/sandbox/stage"
)

func (c *Command) run(ctx context.Context) (Exit, error) {
	failed := Exit{Status: StatusNoSandbox}
	if err := checkStreams(c.Stdin, c.Stdout, c.Stderr); err != nil {
		return failed, err
	}
	p, err := plan.New(c.buildRequest())
	if err != nil {
		return failed, err
	}
	stderr, waitForStderr, err := c.openStderr(p)
	if err != nil {
		p.Close()
		return failed, err
	}
	defer waitForStderr()
	options := launcher.Options{Stdin: c.Stdin, Stdout: c.Stdout, Stderr: stderr, KeepSession: c.Job}
	if isSameStream(c.Stdout, c.Stderr) {
		options.Stdout = stderr // otherwise the two would be reordered
	}
	i, err := startInstance(p, c.Proxy, options)
	if err != nil {
		return failed, err
	}
	i.awaitsMain = true
	session := &Session{instances: []*instance{i}, loopback: c.Loopback}
	defer session.Close()
	defer context.AfterFunc(ctx, i.process.Terminate)()
	i.beginCommand(c, Process{})
	child := session.newChild(i, Process{})
	session.updateForwarding()
	for _, mapping := range c.listPortMappings() {
		if _, err := session.Publish(mapping); err != nil {
			return failed, err
		}
	}
	if c.OnReady != nil {
		if err := c.OnReady(session); err != nil {
			return failed, err
		}
	}
	exit, err := c.runMainProcess(child)
	if ctx.Err() != nil && (err == nil || errors.Is(err, ErrKilled) || errors.Is(err, launcher.ErrEnded)) {
		return exit, ctx.Err()
	}
	return exit, err
}

func (c *Command) runMainProcess(child *Child) (Exit, error) {
	i := child.instance
	job := c.newJob(child)
	defer job.close()
	process := stage.Process{Args: c.Args, Env: i.setup.Env, Options: []string{stage.Main}}
	if job.lendTerminal() {
		process.Options = append(process.Options, stage.Foreground)
	}
	child.onStopped = job.handleStop
	if err := i.spawn(child, process, nil); err != nil {
		return Exit{Status: StatusOf(err)}, err
	}
	child.session.mu.Lock()
	i.awaitsMain = false
	child.session.mu.Unlock()
	job.startForwarding()
	exit, err := child.Wait()
	heldTerminal := job.reclaimTerminal()
	exit.Interrupted = heldTerminal && exit.Signal == syscall.SIGINT
	i.process.Kill() // only the stage is left, and removing the mounts need not be waited for
	return exit, err
}
