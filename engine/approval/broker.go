package approval

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"paddock/engine/policy"
)

const (
	maxSessions = 256 // for each prompt
	maxRevoked  = 1000
)

// ErrClosed means that the Broker has handed over, and its successor should be asked.
var ErrClosed = errors.New("the service has handed over")

// Broker owns the prompts and the grants that run out.
type Broker struct {
	// Warn, if set before the first Ask, gives each new prompt its Warning.
	Warn func(Prompt) string

	changed func()
	closed  chan struct{}

	mu       sync.Mutex
	prompts  map[subject]*entry
	refusals map[subject]Refusal
	grants   []Grant
	revoked  []policy.Rule
}

// subject is what one prompt is about.
type subject struct {
	policy.Destination
	project  string
	writeKey string // as in Refusal
}

type entry struct {
	Prompt
	decision policy.Decision
	decided  chan struct{} // closed once connections stop waiting
}

func (p Prompt) subject() subject {
	return subject{p.Destination, p.Project, cmp.Or(p.CommandID, p.Grant)}
}

// NewBroker carries on from a predecessor's state, which may be empty. changed
// is called after each change to the prompts or grants, and must not block.
func NewBroker(from State, changed func()) *Broker {
	b := &Broker{
		changed: changed, closed: make(chan struct{}),
		prompts: map[subject]*entry{}, refusals: map[subject]Refusal{}, grants: from.Grants, revoked: from.Revoked,
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range from.Refusals {
		b.refusals[subject{r.Destination, r.Project, r.WriteKey}] = r
	}
	for _, p := range from.Prompts {
		p.Kind = cmp.Or(p.Kind, HostPrompt) // an earlier release had no other
		b.add(p)
	}
	return b
}

// Ask holds until the user answers or HoldTime passes. Silence denies.
func (b *Broker) Ask(ctx context.Context, dst policy.Destination, asker Asker) (policy.Decision, error) {
	e, decision := b.join(dst, asker)
	if e == nil {
		return decision, nil
	}
	return b.wait(ctx, e)
}

func (b *Broker) wait(ctx context.Context, e *entry) (policy.Decision, error) {
	select {
	case <-e.decided:
		return e.decision, nil
	case <-b.closed:
		return policy.Decision{}, ErrClosed
	case <-ctx.Done():
		return policy.Decision{}, ctx.Err()
	}
}

// join returns the prompt to wait on, or else the decision.
func (b *Broker) join(dst policy.Destination, asker Asker) (*entry, policy.Decision) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, about := time.Now(), subject{Destination: dst, project: asker.Project}
	for _, g := range b.grants {
		if now.Before(g.Until) && g.Pattern.Matches(dst) && (len(g.Sessions) == 0 || slices.Contains(g.Sessions, asker.Session)) {
			return nil, g.Decision()
		}
	}
	e := b.prompts[about]
	if e != nil && !slices.Contains(e.Sessions, asker.Session) {
		e.Sessions = append(e.Sessions[max(0, len(e.Sessions)+1-maxSessions):], asker.Session)
	}
	if r, ok := b.refusals[about]; ok && now.Before(r.Until) {
		return nil, Refuse(dst, r.Reason)
	}
	if e != nil && !e.Missed {
		return e, policy.Decision{}
	}
	if e == nil && !b.makeRoom(now) {
		return nil, Refuse(dst, "too many hosts are waiting for an answer")
	}
	p := Prompt{
		ID: rand.Text(), Kind: HostPrompt, Destination: dst, Asker: asker,
		Raised: now, Deadline: now.Add(HoldTime), Sessions: []string{asker.Session},
	}
	if p.Wildcard, _ = dst.Siblings(); b.Warn != nil {
		p.Warning = b.Warn(p)
	}
	return b.add(p), policy.Decision{}
}

func (b *Broker) add(p Prompt) *entry {
	e := &entry{Prompt: p, decided: make(chan struct{})}
	b.prompts[p.subject()] = e
	if !p.Missed {
		time.AfterFunc(time.Until(p.Deadline), func() { b.miss(e) })
	}
	b.changed()
	return e
}

// makeRoom drops the oldest missed prompt if need be, and never a waiting one.
func (b *Broker) makeRoom(now time.Time) bool {
	if len(b.prompts) < MaxPrompts {
		return true
	}
	b.expire(now)
	var oldest *entry
	for _, e := range b.prompts {
		if e.Missed && (oldest == nil || e.Raised.Before(oldest.Raised)) {
			oldest = e
		}
	}
	if oldest != nil {
		delete(b.prompts, oldest.subject())
	}
	return len(b.prompts) < MaxPrompts
}

func (b *Broker) expire(now time.Time) {
	b.grants = slices.DeleteFunc(b.grants, func(g Grant) bool { return !now.Before(g.Until) })
	maps.DeleteFunc(b.refusals, func(_ subject, r Refusal) bool { return !now.Before(r.Until) })
	maps.DeleteFunc(b.prompts, func(_ subject, e *entry) bool { return now.Sub(e.Raised) > MissedTime })
}

func (b *Broker) miss(e *entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.prompts[e.subject()] != e:
	case e.Kind == PathPrompt:
		b.release(e, b.refuse(e, "nobody answered the prompt"))
	default:
		b.release(e, b.refuse(e, "not on the allowlist, and nobody answered the prompt"))
	}
}

func (b *Broker) refuse(e *entry, reason string) policy.Decision {
	b.refusals[e.subject()] = Refusal{e.Destination, e.Project, e.subject().writeKey, reason, time.Now().Add(RefusalTime)}
	if e.Kind == PathPrompt {
		return RefuseWrite(reason)
	}
	return Refuse(e.Destination, reason)
}

// release lets go of the connections that wait on e, which is then a missed prompt.
func (b *Broker) release(e *entry, decision policy.Decision) {
	if !e.Missed {
		e.decision, e.Missed = decision, true
		close(e.decided)
	}
	b.changed()
}

func (b *Broker) remove(e *entry, decision policy.Decision) {
	delete(b.prompts, e.subject())
	b.release(e, decision)
}

// Settle ends a prompt, if it is still open, and tells its connections decision.
func (b *Broker) Settle(p Prompt, decision policy.Decision) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.prompts[p.subject()]; e != nil && e.ID == p.ID {
		delete(b.refusals, p.subject())
		b.remove(e, decision)
	}
}

// Deny ends a prompt and makes retries fail at once for RefusalTime.
func (b *Broker) Deny(p Prompt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.prompts[p.subject()]; e != nil && e.ID == p.ID {
		b.remove(e, b.refuse(e, DeniedReason))
	}
}

// Grant adds a grant and gives it an ID. One for every session also ends the prompts that it covers.
func (b *Broker) Grant(g Grant) Grant {
	b.mu.Lock()
	defer b.mu.Unlock()
	g.ID = "grant-" + rand.Text()[:12]
	b.grants = append(b.grants, g)
	for _, e := range b.prompts {
		if e.Kind == HostPrompt && len(g.Sessions) == 0 && g.Pattern.Matches(e.Destination) {
			b.remove(e, g.Decision())
		}
	}
	b.changed()
	return g
}

// Revoke takes back the grant that rule names, if there is one.
func (b *Broker) Revoke(rule policy.Rule) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.grants = slices.DeleteFunc(b.grants, func(g Grant) bool { return g.Rule() == rule })
	b.revoked = append(b.revoked[max(0, len(b.revoked)+1-maxRevoked):], rule)
	b.changed()
}

// Reopen lists p as missed again, because its approval was lost.
func (b *Broker) Reopen(p Prompt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.prompts[p.subject()] == nil && b.makeRoom(time.Now()) {
		p.ID, p.Raised, p.Missed, p.Lost = rand.Text(), time.Now(), true, true
		b.add(p)
	}
}

// State returns a copy of what the Broker knows.
func (b *Broker) State() State {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expire(time.Now())
	s := State{
		Prompts: []Prompt{}, Grants: slices.Clone(b.grants),
		Refusals: slices.Collect(maps.Values(b.refusals)), Revoked: slices.Clone(b.revoked),
	}
	for _, e := range b.prompts {
		p := e.Prompt
		p.Sessions = slices.Clone(p.Sessions)
		s.Prompts = append(s.Prompts, p)
	}
	slices.SortFunc(s.Prompts, func(a, b Prompt) int { return cmp.Or(a.Raised.Compare(b.Raised), cmp.Compare(a.ID, b.ID)) })
	return s
}

// Close sends the waiting connections to a successor. Call it once.
func (b *Broker) Close() { close(b.closed) }
