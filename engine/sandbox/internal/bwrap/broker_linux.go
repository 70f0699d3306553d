package bwrap

import (
	"sync"

	"paddock/engine/sandbox/internal/broker"
	"paddock/engine/sandbox/stage"
)

var canInstallListener = sync.OnceValue(stage.CanInstallListener)

// HasBroker reports whether this kernel can run the write broker. It needs Landlock, a seccomp
// listener, and the right to read the sandbox's memory, which Yama's strictest mode withholds.
func (Backend) HasBroker() bool {
	return getLandlockABI() >= stage.ABIRename && readSysctl("kernel/yama/ptrace_scope") != "3" && canInstallListener()
}

// addBroker runs after the mounts and socket rules are known.
func (b *builder) addBroker() {
	spec := &b.config.Spec
	if b.plan.UsesBroker {
		spec.Options = append(spec.Options, stage.AskWrites)
	}
	if b.plan.BrokersReads {
		spec.Options = append(spec.Options, stage.AskReads)
	}
	if !b.plan.UsesBroker && !spec.HasOption(stage.AskSockets) {
		return
	}
	server := broker.New(b.plan, b.config.FindHandlers)
	b.config.Broker = server
	b.config.AddCleanup(server.Close)
	b.config.ServeSeccomp = func(listener int) {
		switch {
		case listener >= 0:
			server.Serve(listener)
		case len(b.plan.Sockets) > 0:
			b.plan.OnWarning("the listed Unix sockets stay closed: this kernel cannot open one without opening all\n" +
				"  use Linux 5.19 or later, or allowAllUnixSockets for all that the sandbox can see")
		}
	}
}
