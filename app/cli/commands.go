package cli

import "github.com/spf13/cobra"

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		// Sandbox
		a.runCommand(), a.psCommand(), a.execCommand(), a.publishCommand(),

		// Network
		a.onCommand(), a.offCommand(), a.statusCommand(), a.uninstallCommand(), a.serveCommand(),
		a.pendingCommand(), a.allowCommand(), a.denyCommand(), a.trustCommand(),
		a.grantsCommand(), a.revokeCommand(), a.presetCommand(), a.requestsCommand(), a.secretCommand(), a.logCommand(),

		// Settings
		a.explainCommand(), a.settingsCommand(), a.excludeCommand(), a.modeCommand(), a.doctorCommand(),

		// Transcripts
		a.transcriptsCommand(),

		// Workspaces
		a.scratchCommand(), a.changesCommand(),
	}
}
