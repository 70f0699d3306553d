package runner

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"paddock/engine/secrets"
	"paddock/engine/settings"
)

const (
	maxShownCommand = 1000
	maxPrograms     = 8
)

// MaskCommand returns a command line for a prompt, without the secrets that can be recognised.
func MaskCommand(store *settings.Store, line string) string {
	view, err := store.View("")
	if err != nil {
		return OutlineCommand(line)
	}
	detector, err := secrets.New(view.Config.SecretPatterns...)
	if err != nil {
		return OutlineCommand(line)
	}
	line = detector.Mask(line[:min(len(line), maxShownCommand+secrets.ContextAfter)])
	return line[:min(len(line), maxShownCommand)]
}

// OutlineCommand returns a command line for the log: its programs and their subcommands.
// Other arguments stay out, since they hold bodies, headers and query strings.
func OutlineCommand(line string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(line[:min(len(line), secrets.ContextAfter)]), "")
	if err != nil {
		return ""
	}
	var programs []string
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, arg := range call.Args[:min(len(call.Args), 3)] {
				words = append(words, arg.Lit())
			}
			if program := OutlineArgs(words); program != "" && !slices.Contains(programs, program) {
				programs = append(programs, program)
			}
		}
		return len(programs) < maxPrograms
	})
	return strings.Join(programs, "; ")
}

// OutlineArgs is OutlineCommand for an argument list.
func OutlineArgs(args []string) string {
	if len(args) == 0 || args[0] == "" {
		return ""
	}
	program := path.Base(args[0])
	switch program {
	case "sh", "bash", "zsh":
		if len(args) > 2 && strings.HasPrefix(args[1], "-") && strings.HasSuffix(args[1], "c") {
			return cmp.Or(OutlineCommand(args[2]), program)
		}
	case "git", "gh", "npm", "pnpm", "yarn", "bun", "deno", "pip", "pip3", "uv", "poetry", "go", "cargo", "gem", "bundle", "docker", "make", "mvn", "gradle":
		if len(args) > 1 && args[1] != "" && args[1][0] != '-' && strings.Trim(args[1], "abcdefghijklmnopqrstuvwxyz-") == "" {
			return program + " " + args[1]
		}
	}
	return program
}
