package runner

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"paddock/app/control"
	"paddock/engine/activity"
	"paddock/engine/agent"
	"paddock/engine/approval"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox"
)

const (
	// answerLifetime is how long an answer covers a command's later writes, so that it does not cover a server for ever.
	answerLifetime = 5 * time.Minute
	// agentAnswerLifetime replaces it for the process of a wrapped agent, in which each file tool call is a new request.
	agentAnswerLifetime = 2 * time.Second
	// maxAskedPaths bounds the concurrent requests to the service for one prompt.
	maxAskedPaths = 50
	// maxAnswers bounds the process groups whose answers are kept.
	maxAnswers = 256
)

// WriteOptions describe the command of a WriteHandler.
type WriteOptions struct {
	Location Location
	// Reports receive the denied writes.
	Reports []*Report
	// GetCommand is as in Observer.
	GetCommand func() (line, outline string)
	// IsPerProcessGroup treats each process group as a command, for a sandbox that may run a shell or an agent.
	IsPerProcessGroup bool
	// IsWrappedAgent says that later commands run in this same sandbox, whose mounts no grant can change.
	IsWrappedAgent bool
}

// WriteHandler implements the sandbox's AskWrite and OnDeniedWrite for one command. It is safe for concurrent use.
type WriteHandler struct {
	WriteOptions
	runner    *Runner
	requester approval.Asker

	mu sync.Mutex
	// answers is indexed by process group, or by 0 without IsPerProcessGroup.
	answers       map[int]*commandAnswer
	outsideWrites []outsideWrite
}

// commandAnswer is the one prompt of a command, and then its answer.
type commandAnswer struct {
	commandID string
	ctx       context.Context // ends when the prompt is answered or abandoned
	cancel    context.CancelFunc
	// WriteHandler.mu guards the rest.
	askedPaths  []string
	waiterCount int
	decision    policy.Decision
	expiry      time.Time
	loggedPaths map[string]bool
}

// NewWriteHandler returns the handler for the command that Configure last prepared. The caller closes it.
func (r *Runner) NewWriteHandler(options WriteOptions) *WriteHandler {
	return &WriteHandler{WriteOptions: options, runner: r, requester: r.current.Load().requester, answers: map[int]*commandAnswer{}}
}

// Close abandons the prompts for which no write is held. The command's background processes can still ask.
func (h *WriteHandler) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, answer := range h.answers {
		if answer.waiterCount == 0 && answer.ctx.Err() == nil {
			answer.cancel()
			delete(h.answers, key)
		}
	}
}

func (h *WriteHandler) getAnswerKey(request sandbox.WriteRequest) int {
	if h.IsPerProcessGroup {
		return request.Caller.ProcessGroup
	}
	return 0
}

// Ask reports whether the user allows the command's protected writes. The prompt outlasts ctx,
// because a signal handler interrupts a held system call and the program then repeats it.
func (h *WriteHandler) Ask(ctx context.Context, request sandbox.WriteRequest) bool {
	if h.isGranted(request) {
		return true
	}
	answer := h.joinPrompt(request)
	if answer == nil {
		return false
	}
	select {
	case <-answer.ctx.Done():
	case <-ctx.Done():
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	answer.waiterCount--
	isAllowed := answer.decision.Verdict == policy.Allow
	if isAllowed && !answer.loggedPaths[request.Path] {
		answer.loggedPaths[request.Path] = true
		h.log(request.Path, answer.decision)
	}
	return isAllowed
}

// isGranted reports whether `paddock allow` has opened request.Path since the command started.
func (h *WriteHandler) isGranted(request sandbox.WriteRequest) bool {
	view, err := h.runner.Store.View(h.requester.Cwd)
	if err != nil || request.OnceOnly {
		return false
	}
	files, err := BuildFilePolicy(view)
	if err != nil {
		return false
	}
	access := files.At(request.Path)
	return access.Effect == policy.Writable && access.By.Strength == policy.Listed && access.By.Path == request.Path
}

// joinPrompt returns the answer that covers request, with waiterCount incremented, or nil if too many prompts are open.
func (h *WriteHandler) joinPrompt(request sandbox.WriteRequest) *commandAnswer {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, answer := range h.answers {
		if answer.ctx.Err() != nil && time.Now().After(answer.expiry) {
			delete(h.answers, key)
		}
	}
	answer := h.answers[h.getAnswerKey(request)]
	if answer == nil {
		if len(h.answers) == maxAnswers {
			return nil
		}
		answer = &commandAnswer{commandID: rand.Text(), loggedPaths: map[string]bool{}}
		answer.ctx, answer.cancel = context.WithCancel(context.Background())
		h.answers[h.getAnswerKey(request)] = answer
	}
	answer.waiterCount++
	if answer.ctx.Err() == nil && len(answer.askedPaths) < maxAskedPaths && !slices.Contains(answer.askedPaths, request.Path) {
		answer.askedPaths = append(answer.askedPaths, request.Path)
		go h.requestAnswer(answer, request)
	}
	return answer
}

// requestAnswer adds request to the command's prompt. The first reply is the answer.
func (h *WriteHandler) requestAnswer(answer *commandAnswer, request sandbox.WriteRequest) {
	write := approval.WriteRequest{
		Write:     approval.Write{Path: request.Path, Operation: string(request.Operation), Diff: formatRequestDiff(request)},
		CommandID: answer.commandID,
	}
	if !request.OnceOnly {
		write.Grant = request.Path
	}
	decision := control.AskWrite(answer.ctx, h.runner.Store.Dirs(), write, h.describeRequester(request))
	lifetime := answerLifetime
	if len(request.Caller.Args) > 0 && agent.Find(request.Caller.Args[0]) != nil {
		lifetime = agentAnswerLifetime
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if answer.ctx.Err() == nil {
		answer.decision = decision
		answer.expiry = time.Now().Add(lifetime)
		answer.cancel()
	}
}

func formatRequestDiff(request sandbox.WriteRequest) string {
	switch {
	case request.NewContent != nil && request.OldContent != nil:
		return FormatDiff(*request.OldContent, *request.NewContent)
	case request.NewContent != nil:
		return FormatDiff("", *request.NewContent)
	}
	return "" // git deletes a file before it writes the new content, so a deletion's diff would mislead
}

// describeRequester names the command, and the process that writes if the command does not mention it.
func (h *WriteHandler) describeRequester(request sandbox.WriteRequest) approval.Asker {
	line, _ := h.GetCommand()
	if process := strings.Join(request.Caller.Args, " "); h.IsPerProcessGroup && !strings.Contains(line, process) {
		const maxRunLength = 100
		line = MaskCommand(h.runner.Store, line)
		line = strings.ToValidUTF8(line[:min(len(line), maxRunLength)], "") + " → " + process
	}
	requester := h.requester
	requester.Command = MaskCommand(h.runner.Store, line)
	return requester
}

// RecordDenial logs and reports a denied write.
func (h *WriteHandler) RecordDenial(request sandbox.WriteRequest) {
	isInProject := paths.Within(request.Path, h.requester.Project) && h.Location.Evaluate(request.Path).Effect != policy.Readable
	if !request.IsAskable && !isInProject {
		h.recordOutsideWrite(request)
		return
	}
	decision := h.explainDenial(request)
	h.log(request.Path, decision)
	isGit := len(request.Caller.Args) > 0 && filepath.Base(request.Caller.Args[0]) == "git"
	for _, report := range h.Reports {
		if isGit && !strings.Contains(request.Path, "/.git/") {
			report.addStalePath(request.Path)
		}
		report.addProtectedPath(request.Path, decision)
	}
}

// explainDenial returns the rule in request with the fix that applies, and with the outcome of the prompt if there was one.
func (h *WriteHandler) explainDenial(request sandbox.WriteRequest) policy.Decision {
	decision := request.Decision
	if !request.IsAskable {
		if decision.Rule.Source.Scope == policy.Paddock {
			decision.Mend = policy.NoSettingFix
			if h.isGrantable(request.Path) {
				decision.Mend = FormatAllowCommand(request.Path, false)
			}
		}
		return decision
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if answer := h.answers[h.getAnswerKey(request)]; answer != nil && answer.decision.Verdict == policy.Deny {
		decision.Reason = decision.Why() + ", and " + answer.decision.Why()
	}
	decision.Mend = FormatAllowCommand(request.Path, true)
	if request.OnceOnly {
		decision.Mend = "to allow it: run the command again with Paddock's tray or `paddock serve` running, and answer its prompt"
	}
	return decision
}

func (h *WriteHandler) isGrantable(path string) bool {
	view, err := h.runner.Store.View(h.requester.Cwd)
	if err == nil {
		_, err = checkGrantable(view, path)
	}
	return err == nil
}

func (h *WriteHandler) log(path string, decision policy.Decision) {
	_, outline := h.GetCommand()
	h.runner.log.Add(activity.Row{Project: h.requester.Project, Session: h.requester.Session, Command: outline, Path: path, Decision: decision})
}
