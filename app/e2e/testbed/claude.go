package testbed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// ToolCall is one step that the mock model asks Claude Code to take.
type ToolCall struct {
	Name  string
	Input map[string]any
}

// Bash is a call to the Bash tool.
func Bash(command string) ToolCall { return ToolCall{"Bash", map[string]any{"command": command}} }

// Tool is a call to any tool. fields alternates names and values.
func Tool(name string, fields ...any) ToolCall {
	call := ToolCall{name, map[string]any{}}
	for field := range slices.Chunk(fields, 2) {
		call.Input[field[0].(string)] = field[1]
	}
	return call
}

// Model is a loopback stand-in for the model's API that plays a script.
type Model struct {
	URL string

	script []ToolCall
	// calls supplies the steps of a Conversation, and is nil for a fixed script.
	calls chan ToolCall
	// subagent, if set, answers the requests of a subagent.
	subagent *Model
	mu       sync.Mutex
	results  map[string]string
	requests []string
}

// NewModel starts a Model and points the user's environment at it.
func (u *User) NewModel(script ...ToolCall) *Model { return u.startModel(&Model{script: script}) }

func (u *User) startModel(m *Model) *Model {
	m.results = map[string]string{}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.URL = Serve(u.T, "127.0.0.1:0", m, nil).URL
	u.Env = append(u.Env, "ANTHROPIC_BASE_URL="+m.URL, "ANTHROPIC_API_KEY=made-up-key", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return m
}

// SubagentPrompt is the prompt by which the Model recognises a subagent.
const SubagentPrompt = "subagent-task"

// SetSubagentScript gives a script to the subagent that is started with SubagentPrompt.
func (m *Model) SetSubagentScript(script ...ToolCall) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.subagent = &Model{URL: m.URL + "0", script: script, results: map[string]string{}}
}

// ClaudeArgs makes Claude Code play the script without asking.
func ClaudeArgs() []string {
	return []string{"-p", "go", "--permission-mode", "default", "--allowedTools", "Bash"}
}

// Result returns what the model was told about a step, or "" if nothing yet.
func (m *Model) Result(step int) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.results[m.stepID(step)]
}

// Requests returns every request body so far.
func (m *Model) Requests() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return append([]string(nil), m.requests...)
}

// stepID holds the port, so that a resumed session's old results are not taken for new.
func (m *Model) stepID(step int) string {
	return fmt.Sprintf("toolu_%s_%d", m.URL[strings.LastIndex(m.URL, ":")+1:], step)
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/v1/messages" {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	subagent := m.subagent
	m.mu.Unlock()
	if subagent != nil && bytes.Contains(body, []byte(SubagentPrompt)) && !bytes.Contains(body, []byte(m.stepID(0))) {
		m = subagent
	}
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "done"}, "end_turn"
	if step, call := m.nextCall(r.Context(), body); call.Name != "" {
		input, _ := json.Marshal(call.Input)
		block = object{"type": "tool_use", "id": m.stepID(step), "name": call.Name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": string(input)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []object{
		{"type": "message_start", "message": object{"id": fmt.Sprint("msg_", len(body)), "type": "message", "role": "assistant", "model": "mock", "content": []any{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	} {
		data, _ := json.Marshal(event)
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], data)
	}
}

type object = map[string]any

// nextCall returns the step that answers a request. A call with no name ends the turn.
func (m *Model) nextCall(ctx context.Context, body []byte) (int, ToolCall) {
	step := m.nextStep(body)
	m.mu.Lock()
	script := m.script
	m.mu.Unlock()
	switch {
	case step < 0 || step == len(script) && m.calls == nil:
		return step, ToolCall{}
	case step < len(script):
		return step, script[step]
	}
	select {
	case call := <-m.calls:
		m.mu.Lock()
		defer m.mu.Unlock()
		m.script = append(m.script, call)
		return step, call
	case <-ctx.Done():
		return step, ToolCall{}
	}
}

// nextStep records the results in a request and returns the first step without one, or -1 for a side request.
func (m *Model) nextStep(body []byte) int {
	var request struct {
		Tools    []json.RawMessage
		Messages []struct{ Content json.RawMessage }
	}
	_ = json.Unmarshal(body, &request)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, string(body))
	if len(request.Tools) == 0 {
		return -1 // such as for a title
	}
	for _, message := range request.Messages {
		var blocks []struct {
			ToolUseID string `json:"tool_use_id"`
			Content   json.RawMessage
		}
		_ = json.Unmarshal(message.Content, &blocks)
		for _, block := range blocks {
			text := string(block.Content)
			_ = json.Unmarshal(block.Content, &text)
			m.results[block.ToolUseID] = text
		}
	}
	step := 0
	for ; step < len(m.script); step++ {
		if _, answered := m.results[m.stepID(step)]; !answered {
			break
		}
	}
	return step
}
