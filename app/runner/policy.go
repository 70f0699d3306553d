package runner

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"paddock/engine/policy"
	"paddock/engine/safefile"
	"paddock/engine/sandbox"
	"paddock/engine/settings"
)

// BuildFilePolicy returns the file policy of a sandbox in the directory of view.
func BuildFilePolicy(view *settings.View) (*policy.Files, error) {
	listed, err := view.FileRules()
	files := sandbox.DefaultFiles(view.Dirs, view.Cwd, view.Config.HideHome)
	files.Add(listed...)
	// The prefix, the hook and the service run these programs unconfined.
	if program, err := os.Executable(); err == nil {
		for _, name := range []string{"paddock", "paddock-tray"} {
			files.Add(policy.Grant(policy.Protected, "its own programs", filepath.Join(filepath.Dir(program), name)))
		}
	}
	return files, err
}

// NewLazyEvaluator is sandbox.NewEvaluator, with the rules resolved at the first call.
func NewLazyEvaluator(files *policy.Files) func(string) policy.Access {
	getEvaluator := sync.OnceValue(func() func(string) policy.Access { return sandbox.NewEvaluator(files) })
	return func(path string) policy.Access { return getEvaluator()(path) }
}

const sshAgentVariable = "SSH_AUTH_SOCK"

// configureSockets adds the sockets that the settings allow to command, and returns the variables that name one of them.
func configureSockets(command *sandbox.Command, view *settings.View) (variables []string) {
	command.AllSockets, _ = view.Flag(settings.KeyAllUnixSockets)
	command.LocalBinding, _ = view.Flag(settings.KeyLocalBinding)
	for _, entry := range view.List("sandbox.network.allowMachLookup") {
		command.MachServices = append(command.MachServices, entry.Text)
	}
	listed := command.Sockets
	for _, entry := range view.List(settings.KeyUnixSockets) {
		listed = append(listed, entry.Text)
	}
	command.Sockets = nil
	for _, socket := range listed {
		if socket == "$"+sshAgentVariable {
			socket = os.Getenv(sshAgentVariable)
		}
		if socket == "" {
			continue
		}
		socket = view.Dirs.Expand(view.Cwd, socket)
		command.Sockets = append(command.Sockets, socket)
		if socket == os.Getenv(sshAgentVariable) {
			variables = []string{sshAgentVariable}
			command.Files.Add(listPublicKeyRules(view.Dirs.Home)...)
		} else if risk := sandbox.SocketPower(socket); risk != "" && command.OnWarning != nil {
			command.OnWarning(socket + " is open, which " + risk)
		}
	}
	if command.AllSockets && command.OnWarning != nil {
		command.OnWarning("allowAllUnixSockets is on: a socket such as Docker's gives full control of this machine")
	}
	return variables
}

// listPublicKeyRules shows the public keys in ~/.ssh, by which git names the agent's key when it signs or verifies a commit.
func listPublicKeyRules(home string) (rules []policy.PathRule) {
	dir := filepath.Join(home, ".ssh")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !entry.Type().IsRegular() || filepath.Ext(path) != ".pub" && entry.Name() != "allowed_signers" {
			continue
		}
		if text, err := safefile.ReadSmall(path); err == nil && !strings.Contains(text, "PRIVATE KEY") {
			rules = append(rules, policy.BuiltIn(policy.Readable, "ssh's public keys", path))
		}
	}
	return rules
}
