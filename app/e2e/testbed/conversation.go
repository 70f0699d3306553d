package testbed

import (
	"slices"
	"strings"
	"time"
)

// Conversation is a running Claude Code whose model makes each tool call when the test asks for it.
type Conversation struct {
	*Process
	Model     *Model
	stepCount int
}

// StartConversation runs command, which starts Claude Code in print mode, such as "claude" and ClaudeArgs.
func (u *User) StartConversation(command ...string) *Conversation {
	u.T.Helper()
	user := *u
	user.Env = slices.Clone(u.Env)
	model := user.startModel(&Model{calls: make(chan ToolCall)})
	return &Conversation{Process: user.Start(command[0], command[1:]...), Model: model}
}

// Send makes the model call a tool. The returned function waits for the result.
func (c *Conversation) Send(call ToolCall) (waitForResult func() string) {
	c.t.Helper()
	select {
	case c.Model.calls <- call:
	case <-c.done:
		c.t.Fatalf("Claude Code has ended:\n%s", c.Output())
	case <-time.After(Patience):
		c.t.Fatalf("Claude Code made no request:\n%s", c.Output())
	}
	id := c.Model.stepID(c.stepCount)
	c.stepCount++
	return func() (result string) {
		c.t.Helper()
		Eventually(c.t, "the result of "+call.Name, func() (found bool) {
			if !c.Running() {
				c.t.Fatalf("Claude Code has ended:\n%s", c.Output())
			}
			c.Model.mu.Lock()
			defer c.Model.mu.Unlock()
			result, found = c.Model.results[id]
			return found
		})
		return result
	}
}

// Call makes the model call a tool, and returns the result.
func (c *Conversation) Call(name string, fields ...any) string {
	c.t.Helper()
	return c.Send(Tool(name, fields...))()
}

// Bash makes the model run a command, and returns the result.
func (c *Conversation) Bash(command string) string {
	c.t.Helper()
	return c.Send(Bash(command))()
}

// GetLatestInput returns, as JSON text, all that the model received after its latest tool call.
func (c *Conversation) GetLatestInput() string {
	requests := c.Model.Requests()
	_, latest, _ := strings.CutLast(requests[len(requests)-1], `"type":"tool_use"`)
	return latest
}

// Finish makes the model finish, and waits for Claude Code to exit.
func (c *Conversation) Finish() {
	c.t.Helper()
	c.Send(ToolCall{})
	if result := c.Wait(); result.Status != 0 {
		c.t.Errorf("Claude Code: %v", result)
	}
}
