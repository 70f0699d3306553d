// Package hook answers Claude Code's hook events. It applies the sandbox's policy to the tools that
// run inside Claude Code itself, approves confined commands, and denies those that would not be confined.
package hook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"

	"paddock/app/runner"
	"paddock/engine/attach"
	"paddock/engine/paths"
	"paddock/engine/plaintext"
	"paddock/engine/policy"
	"paddock/engine/sessions"
	"paddock/engine/settings"
)

// maxEventSize is far above the largest file that a model writes.
const maxEventSize = 256 << 20

// event is the part of Claude Code's hook input that Paddock uses.
type event struct {
	Name           string          `json:"hook_event_name"`
	SessionID      string          `json:"session_id"`
	TranscriptPath string          `json:"transcript_path"`
	Cwd            string          `json:"cwd"`
	RootDir        string          `json:"session_root_dir"`
	PermissionMode string          `json:"permission_mode"`
	Tool           string          `json:"tool_name"`
	ToolUseID      string          `json:"tool_use_id"`
	Input          jsonObject      `json:"tool_input"`
	Response       json.RawMessage `json:"tool_response"`
	Error          string          `json:"error"`
}

// jsonObject keeps the members that Paddock does not know, byte for byte.
type jsonObject map[string]json.RawMessage

func (o jsonObject) getString(name string) (text string) {
	_ = json.Unmarshal(o[name], &text)
	return text
}

func (o jsonObject) set(name string, value any) { o[name] = json.RawMessage(settings.JSON(value)) }

// output is a hook's answer. The zero value leaves the decision to Claude Code.
type output struct {
	Event         string         `json:"hookEventName"`
	Decision      policy.Verdict `json:"permissionDecision,omitempty"`
	Reason        string         `json:"permissionDecisionReason,omitempty"`
	Context       string         `json:"additionalContext,omitempty"`
	UpdatedInput  jsonObject     `json:"updatedInput,omitempty"`
	UpdatedOutput jsonObject     `json:"updatedToolOutput,omitempty"`
	// UserMessage is shown to the user and not to the model.
	UserMessage string `json:"-"`
}

func deny(message string) output {
	return output{Decision: policy.Deny, Reason: "paddock: " + plaintext.Block(message) + "\n" + runner.ModelAdvice}
}

func readEvent(input io.Reader) (e event, err error) {
	if err := json.NewDecoder(io.LimitReader(input, maxEventSize)).Decode(&e); err != nil {
		return e, fmt.Errorf("cannot parse the hook's input: %w", err)
	}
	return e, nil
}

func (o output) write(w io.Writer, e event) error {
	o.Event = e.Name
	answer := map[string]any{}
	if o.Decision != "" || o.Context != "" || o.UpdatedInput != nil || o.UpdatedOutput != nil {
		answer["hookSpecificOutput"] = o
	}
	if o.UserMessage != "" {
		answer["systemMessage"] = plaintext.Block(o.UserMessage)
	}
	if len(answer) == 0 {
		return nil
	}
	return json.NewEncoder(w).Encode(answer)
}

// handler answers one event.
type handler struct {
	event
	store  *settings.Store
	claude runner.ClaudeSession
}

// Run answers the event on input. After an error the caller exits with status 2, which blocks the tool call.
func Run(input io.Reader, w io.Writer) error {
	e, err := readEvent(input)
	if err != nil {
		return err
	}
	dirs, err := paths.FromEnv()
	if err != nil {
		return err
	}
	// Other programs run the hooks in Claude Code's settings too, and have no session sandbox.
	pid, err := strconv.Atoi(os.Getenv("CLAUDE_PID"))
	process := sessions.Identify(pid)
	if err != nil || attach.IsReleased(dirs, process) {
		return nil
	}
	h := &handler{event: e, store: settings.NewStore(dirs), claude: runner.ClaudeSession{Process: process, ID: e.SessionID}}
	root, _ := process.ReadWorkingDir()
	h.claude.View, err = h.store.View(paths.Real(cmp.Or(root, e.RootDir, os.Getenv("CLAUDE_PROJECT_DIR"), e.Cwd)))
	if err != nil {
		return handleUnreadableSettings(e, err).write(w, e)
	}
	return h.handle().write(w, e)
}

func handleUnreadableSettings(e event, err error) output {
	message := "Paddock refuses every command and file access until the settings can be read: " + err.Error()
	if e.Name == "PreToolUse" {
		return deny(message)
	}
	return output{UserMessage: message}
}

func (h *handler) handle() output {
	isCommand := h.Tool == "Bash" || h.Tool == "Monitor" || h.Tool == "PowerShell"
	switch {
	case h.Name == "SessionStart":
		return h.startSession()
	case h.claude.View.GetConfinement().OptOut != "":
		return output{}
	case h.Name == "PreToolUse" && isCommand:
		return h.checkCommand()
	case h.Name == "PreToolUse" && h.Tool == "WebFetch":
		return h.checkFetch()
	case h.Name == "PreToolUse":
		return h.checkFileTool()
	case isCommand:
		return h.finishBuiltinCommand()
	}
	return h.filterSearchResults()
}

func (h *handler) isAutoAllowOn() bool {
	isOn, _ := h.claude.View.Flag(settings.KeyAutoAllow)
	return isOn && h.PermissionMode != "plan"
}
