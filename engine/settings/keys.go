package settings

// The keys that Paddock itself reads or writes.
const (
	KeyEnabled           = "sandbox.enabled"
	KeyFailIfUnavailable = "sandbox.failIfUnavailable"
	KeyAutoAllow         = "sandbox.autoAllowBashIfSandboxed"
	KeyAllowUnsandboxed  = "sandbox.allowUnsandboxedCommands"
	KeyExcludedCommands  = "sandbox.excludedCommands"

	KeyAllowedDomains = "sandbox.network.allowedDomains"
	KeyDeniedDomains  = "sandbox.network.deniedDomains"
	KeyHTTPPort       = "sandbox.network.httpProxyPort"
	KeySOCKSPort      = "sandbox.network.socksProxyPort"
	KeyStrict         = "sandbox.network.strictAllowlist"
	KeyManagedDomains = "sandbox.network.allowManagedDomainsOnly"
	KeyUnixSockets    = "sandbox.network.allowUnixSockets"
	KeyAllUnixSockets = "sandbox.network.allowAllUnixSockets"
	KeyLocalBinding   = "sandbox.network.allowLocalBinding"

	KeyAllowRead  = "sandbox.filesystem.allowRead"
	KeyDenyRead   = "sandbox.filesystem.denyRead"
	KeyAllowWrite = "sandbox.filesystem.allowWrite"
	KeyDenyWrite  = "sandbox.filesystem.denyWrite"

	KeyAllowRules     = "permissions.allow"
	KeyAskRules       = "permissions.ask"
	KeyDenyRules      = "permissions.deny"
	KeyAdditionalDirs = "permissions.additionalDirectories"

	KeyShellPrefix  = "env." + ShellPrefixVariable
	KeyDisableHooks = "disableAllHooks"

	KeyCleanupDays = "cleanupPeriodDays"
)
