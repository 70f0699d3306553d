package runner

import (
	"slices"

	"paddock/engine/sandbox"
	"paddock/engine/settings"
)

// PassesVariable reports whether a command started from hostEnv with no options receives the variable name.
func PassesVariable(view *settings.View, hostEnv []string, name string) bool {
	options := Options{HostEnv: hostEnv, KeepEnv: configureSockets(&sandbox.Command{}, view)}
	return slices.ContainsFunc(buildEnv(view, options, nil), func(variable string) bool { return getVariableName(variable) == name })
}
