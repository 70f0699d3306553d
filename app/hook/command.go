package hook

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"paddock/app/control"
	"paddock/app/runner"
	"paddock/app/service"
	"paddock/engine/attach"
	"paddock/engine/policy"
	"paddock/engine/settings"
)

const (
	serviceTimeout   = 2 * time.Second
	maxCommandLength = 64 << 10
)

// findPrefixProblem says why this session's commands would run unconfined, or returns "".
func (h *handler) findPrefixProblem() string {
	confinement := h.claude.View.GetConfinement()
	if confinement.Prefix == "" && !attach.Wanted(h.claude.View.Config, h.claude.View.Dirs) {
		return ""
	}
	// The hook has the session's environment, which is the truth whichever file or option set it.
	if confinement.OptOut != "" || confinement.BuiltinSandbox != "" || isOwnPrefix(os.Getenv(settings.ShellPrefixVariable), h.claude.View) {
		return ""
	}
	switch {
	case confinement.PrefixOverride != "":
		return fmt.Sprintf("%s overrides %s, so commands would run unconfined\n  to fix it: remove that key, and restart Claude Code", confinement.PrefixOverride, settings.ShellPrefixVariable)
	case confinement.Prefix == "":
		return "the toggle is on, but the settings no longer turn a sandbox on, so commands would run unconfined\n  to fix it: paddock on; or to accept that: paddock off"
	}
	return fmt.Sprintf("%s is not Paddock's in this session, so commands would run unconfined\n  to fix it: restart Claude Code, with no --settings that sets it", settings.ShellPrefixVariable)
}

func isOwnPrefix(value string, view *settings.View) bool {
	return settings.IsPaddockPrefix(value) && value == view.User().GetString(settings.KeyShellPrefix)
}

func (h *handler) checkCommand() output {
	if problem := h.findPrefixProblem(); problem != "" {
		return deny(problem)
	}
	view := h.claude.View
	command := h.Input.getString("command")
	if view.GetConfinement().BuiltinSandbox != "" {
		h.notifyService(control.Hook{Starting: true, Command: command[:min(len(command), maxCommandLength)]})
		return output{} // that sandbox has its own auto-allow
	}
	if !isOwnPrefix(os.Getenv(settings.ShellPrefixVariable), view) || command == "" || h.Tool == "PowerShell" {
		return output{}
	}
	if _, isExcluded := view.GetCommandPlacement().FindExclusion(command); isExcluded {
		return output{}
	}
	var result output
	asksToRunUnconfined := string(h.Input["dangerouslyDisableSandbox"]) == "true"
	mayRetry, _ := view.Flag(settings.KeyAllowUnsandboxed)
	if mayRetry {
		if err := runner.IssueTicket(view.Dirs, h.claude.Process, command, asksToRunUnconfined); err != nil {
			return deny("cannot record this command: " + err.Error())
		}
	}
	switch {
	case asksToRunUnconfined && mayRetry:
		// An allow rule for the command was given with the sandbox in mind.
		if h.PermissionMode != "bypassPermissions" {
			return output{Decision: policy.Ask, Reason: "paddock: this command would run outside the sandbox"}
		}
		return output{}
	case asksToRunUnconfined:
		result.Context = "paddock: dangerouslyDisableSandbox is ignored, so the command runs in the sandbox. Only the user can change that: paddock mode retry-unsandboxed on"
	}
	if h.isAutoAllowOn() {
		result.Decision = policy.Allow
		result.Reason = "paddock: auto-allow runs a sandboxed command without asking"
	}
	return result
}

// notifyService tells the service about a command in the built-in sandbox, and returns its advice for the model.
func (h *handler) notifyService(notice control.Hook) (advice string) {
	notice.Session = h.SessionID
	notice.Call = h.ToolUseID
	request := control.Request{Op: control.OpHook, Hook: notice}
	ctx, cancel := context.WithTimeout(context.Background(), serviceTimeout)
	defer cancel()
	reply, err := control.Call(ctx, h.store.Dirs(), request)
	if errors.Is(err, control.ErrNoService) && notice.Starting && h.restartService() {
		reply, _ = control.Call(ctx, h.store.Dirs(), request)
	}
	return reply.Advice
}

// restartService starts a service if the settings name Paddock's port, as after a power cut and not after Quit.
func (h *handler) restartService() bool {
	port := h.claude.View.Config.Port
	isAttached := port != 0 && h.claude.View.User().Raw(settings.KeyHTTPPort) == fmt.Sprint(port)
	return isAttached && service.Spawn(h.store.Dirs(), control.Background) == nil
}

func (h *handler) startSession() output {
	h.notifyService(control.Hook{Starting: true})
	if h.claude.View.GetConfinement().BuiltinSandbox != "" {
		if program, err := service.Program(); err == nil {
			_ = attach.UpdateBuiltinRules(h.store.Dirs(), program, h.claude.Process) // the rules from `on` stay in force
		}
	}
	if problem := h.findPrefixProblem(); problem != "" {
		return output{UserMessage: "Paddock will refuse every command: " + problem}
	}
	return output{}
}

// finishBuiltinCommand explains what the built-in sandbox denied. In Paddock's own, the prefix does that.
func (h *handler) finishBuiltinCommand() output {
	if h.claude.View.GetConfinement().BuiltinSandbox == "" {
		return output{}
	}
	advice := h.notifyService(control.Hook{})
	command := h.Input.getString("command")
	if strings.Contains(command, "/tool-results/") && strings.Contains(command, h.store.Dirs().Claude) {
		advice += "\nSaved tool output is hidden from shell commands. Open it with the Read tool."
	}
	if h.Name == "PostToolUseFailure" && strings.Contains(command, "/projects/") && strings.Contains(command, "/memory") {
		advice += "\nA project's memory may be hidden from shell commands. The Read and Write tools reach it."
	}
	return output{Context: strings.TrimSpace(advice)}
}
