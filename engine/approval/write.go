package approval

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"paddock/engine/policy"
)

// Write is one change to a path that the sandbox does not allow by itself.
type Write struct {
	Path      string `json:"path"`
	Operation string `json:"operation,omitempty"`
	// Diff is a unified diff, if the content is known.
	Diff string `json:"diff,omitempty"`
}

// CreateDirOperation is the Operation of a Write that creates a directory.
const CreateDirOperation = "mkdir"

// OnPathWarning is the Warning for a grant that covers a directory in PATH.
const OnPathWarning = "programs written there can later run outside the sandbox"

// RestartWarning is the Warning for a grant that the sandbox which asks cannot receive.
const RestartWarning = "this agent gets the grant only when it is started again"

// WriteRequest asks the user about a Write.
type WriteRequest struct {
	Write
	// CommandID is set if the write is held. All the writes of one command share a prompt and its answer.
	// Otherwise the write has already failed, and the prompt offers Grant for later commands.
	CommandID string `json:"commandId,omitempty"`
	// Grant is the path that a lasting answer opens, or "" if none may.
	Grant   string `json:"grant,omitempty"`
	Warning string `json:"warning,omitempty"`
	// Quiet lists an offer as missed, with no notification.
	Quiet bool `json:"quiet,omitempty"`
}

// maxPromptWrites bounds the writes that one prompt lists.
const maxPromptWrites = 50

// AskWrite holds until the user answers or HoldTime passes. Silence denies. An offer returns at once.
func (b *Broker) AskWrite(ctx context.Context, request WriteRequest, asker Asker) (policy.Decision, error) {
	e, decision := b.joinWrite(request, asker)
	if e == nil || request.CommandID == "" {
		return decision, nil
	}
	decision, err := b.wait(ctx, e)
	if ctx.Err() != nil {
		b.miss(e) // the command has ended, so an answer can only apply to a later one
	}
	return decision, err
}

func (b *Broker) joinWrite(request WriteRequest, asker Asker) (*entry, policy.Decision) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	p := Prompt{
		ID: rand.Text(), Kind: PathPrompt, Asker: asker, Raised: now, Deadline: now.Add(HoldTime), Missed: request.Quiet, Warning: request.Warning,
		Path: request.Path, Writes: []Write{request.Write}, CommandID: request.CommandID, Grant: request.Grant,
	}
	if refusal, found := b.refusals[p.subject()]; found && now.Before(refusal.Until) {
		return nil, RefuseWrite(refusal.Reason)
	}
	if e := b.prompts[p.subject()]; e != nil && (!e.Missed || request.Quiet) {
		isListed := slices.ContainsFunc(e.Writes, func(w Write) bool { return w.Path == request.Path })
		if !isListed && len(e.Writes) < maxPromptWrites {
			e.Writes = append(slices.Clone(e.Writes), request.Write)
			b.changed()
		}
		return e, policy.Decision{}
	}
	// A repeated command replaces its own missed prompt.
	maps.DeleteFunc(b.prompts, func(_ subject, e *entry) bool { return e.Missed && e.Path == p.Path && e.Project == p.Project })
	if !b.makeRoom(now) {
		return nil, RefuseWrite("too many prompts are waiting for an answer")
	}
	return b.add(p), policy.Decision{}
}

// RefuseWrite is the decision for a write that the user has not allowed.
func RefuseWrite(reason string) policy.Decision {
	return policy.Decision{Verdict: policy.Deny, Reason: reason}
}
