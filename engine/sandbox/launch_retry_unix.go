//go:build unix

package sandbox

import "paddock/engine/sandbox/internal/launcher"

// launchWithFallback starts the sandbox. If that fails with the mounts of the
// host's caches, it starts the sandbox with fewer. No command has run by then.
func (i *instance) launchWithFallback(options launcher.Options, extraOptions []string) error {
	for {
		err := i.launch(options, extraOptions)
		if err == nil || !i.config.HasOptionalMounts {
			return err
		}
		if i.process != nil {
			i.process.Close()
			i.process = nil
		}
		i.config.Close()
		i.plan.SystemDirs = nil
		i.config = launcher.Config{FailedAttempts: i.config.FailedAttempts + 1}
	}
}
