package settings

import (
	"path/filepath"

	"paddock/engine/policy"
)

// ShellPrefixVariable names the program to which Claude Code passes each command.
const ShellPrefixVariable = "CLAUDE_CODE_SHELL_PREFIX"

// PrefixProgramName is the file name under which paddock acts as that program.
const PrefixProgramName = "paddock-shell"

// IsPaddockPrefix reports whether value, a value of ShellPrefixVariable, names Paddock.
func IsPaddockPrefix(value string) bool {
	return filepath.IsAbs(value) && filepath.Base(value) == PrefixProgramName
}

// Confinement says what confines the commands of a plain `claude`. Each field is the responsible file, or "".
type Confinement struct {
	// Prefix is set if the user's settings name Paddock's shell prefix.
	Prefix string
	// PrefixOverride is set if a stronger file replaces that prefix.
	PrefixOverride string
	// BuiltinSandbox is set if Claude Code's own sandbox is on.
	BuiltinSandbox string
	// OptOut is set if a project turns the sandbox off, and the user has accepted that with `paddock trust`.
	OptOut string
	// HooksDisabled is set if Paddock's hooks do not run.
	HooksDisabled policy.Source
}

// UsesSessionSandbox reports whether commands run in Paddock's own sandbox.
func (c Confinement) UsesSessionSandbox() bool {
	return c.Prefix != "" && c.PrefixOverride == "" && c.BuiltinSandbox == "" && c.OptOut == ""
}

// GetConfinement returns the Confinement of a session in the view's directory.
func (v *View) GetConfinement() Confinement {
	var c Confinement
	claude := v.AsClaude()
	trusted := *v
	trusted.trustAll = false
	if IsPaddockPrefix(v.User().GetString(KeyShellPrefix)) {
		c.Prefix = v.User().Path
		if prefix, _ := claude.Value(KeyShellPrefix); !IsPaddockPrefix(prefix.Text) {
			c.PrefixOverride = prefix.Source.File
		}
	}
	if enabled, source := claude.Flag(KeyEnabled); enabled {
		c.BuiltinSandbox = source.File
	} else if enabled, source := trusted.Flag(KeyEnabled); !enabled && source.Scope.InProject() {
		c.OptOut = source.File
	}
	if disabled, source := claude.Flag(KeyDisableHooks); disabled {
		c.HooksDisabled = source
	} else if lock, _ := v.Locked("allowManagedHooksOnly"); lock.Text == "true" {
		c.HooksDisabled = lock.Source
	}
	return c
}
