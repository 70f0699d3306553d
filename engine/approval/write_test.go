package approval

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"paddock/engine/policy"
)

// holdWrite starts a write by the command commandID, and returns once it is held or answered.
func (d desk) holdWrite(ctx context.Context, commandID, path string) chan policy.Decision {
	answer := make(chan policy.Decision, 1)
	go func() {
		decision, _ := d.AskWrite(ctx, WriteRequest{Write: Write{Path: path}, CommandID: commandID, Grant: path}, me)
		answer <- decision
	}()
	synctest.Wait()
	return answer
}

func TestTheWritesOfOneCommandShareAPrompt(t *testing.T) {
	atDesk(t, func(d desk) {
		var answers []chan policy.Decision
		for i := range maxPromptWrites + 1 {
			answers = append(answers, d.holdWrite(d.t.Context(), "first", fmt.Sprint("/shop/.vscode/", i)))
		}
		prompt := d.prompts(1)[0]
		if len(prompt.Writes) != maxPromptWrites {
			d.t.Errorf("the prompt lists %d writes", len(prompt.Writes))
		}
		other := d.holdWrite(d.t.Context(), "second", prompt.Path)
		d.Settle(prompt, policy.Decision{Verdict: policy.Allow})
		for _, answer := range answers {
			d.expect(answer, policy.Allow)
		}
		d.expect(other, policy.Ask)
	})
}

func TestSilenceDeniesAWriteAndTheNextCommandAsksAgain(t *testing.T) {
	atDesk(t, func(d desk) {
		answer := d.holdWrite(d.t.Context(), "first", "/shop/.envrc")
		time.Sleep(HoldTime - time.Second)
		d.expect(answer, policy.Ask)
		time.Sleep(time.Second)
		d.expect(answer, policy.Deny)
		if !d.prompts(1)[0].Missed {
			d.t.Error("the prompt is not listed as missed")
		}

		ctx, cancel := context.WithCancel(d.t.Context())
		d.expect(d.holdWrite(ctx, "second", "/shop/.envrc"), policy.Ask)
		if !d.prompts(1)[0].IsHoldingWrite() {
			d.t.Error("the new prompt did not replace the missed one")
		}
		cancel()
		synctest.Wait()
		if d.prompts(1)[0].IsHoldingWrite() {
			d.t.Error("the prompt still holds a write after its command ended")
		}
	})
}
