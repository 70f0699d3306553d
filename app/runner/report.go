package runner

import (
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"paddock/engine/paths"
	"paddock/engine/plaintext"
	"paddock/engine/policy"
	"paddock/engine/proxy"
	"paddock/engine/sandbox"
)

// maxMessages keeps the command's own last lines on the screen.
const maxMessages = 5

// Report collects what the sandbox denied a command, each with its rule and fix.
// The zero value is empty. It is safe for concurrent use.
type Report struct {
	// OnDenial, if set, is called after each new denial.
	OnDenial func()

	mu                sync.Mutex
	denials, warnings messageList
	// stalePaths are the files that git was not allowed to update.
	stalePaths     []string
	hasDeniedWrite bool
}

// messageList keeps the latest few distinct messages.
type messageList struct {
	latest      []string
	isTruncated bool
}

func (r *Report) add(list *messageList, message string) {
	r.mu.Lock()
	list.latest = append(slices.DeleteFunc(list.latest, func(old string) bool { return old == message }), message)
	if len(list.latest) > maxMessages {
		list.latest = list.latest[1:]
		list.isTruncated = true
	}
	r.mu.Unlock()
	if list == &r.denials && r.OnDenial != nil {
		r.OnDenial()
	}
}

// AddWarning adds a message that is shown even if the command succeeds.
func (r *Report) AddWarning(message string) { r.add(&r.warnings, message) }

// AddRequest adds event if the request was refused.
func (r *Report) AddRequest(event proxy.Event) {
	if event.Decision.Verdict != policy.Allow {
		r.add(&r.denials, (&proxy.Refusal{Destination: event.Destination, Decision: event.Decision}).Error())
	}
}

// AddPath adds a refused access to path.
func (r *Report) AddPath(path string, decision policy.Decision) {
	r.add(&r.denials, DescribeDeniedPath(path, decision))
}

// DescribeDeniedPath returns the message for a refused access to path.
func DescribeDeniedPath(path string, decision policy.Decision) string {
	return "blocked " + plaintext.Line(path) + ": " + decision.Why() + "\n  " + decision.Mend
}

// addProtectedPath adds a refused write to a protected path. It is shown even if the command succeeds, as git then often does.
func (r *Report) addProtectedPath(path string, decision policy.Decision) {
	r.mu.Lock()
	r.hasDeniedWrite = true
	r.mu.Unlock()
	r.AddWarning(DescribeDeniedPath(path, decision))
	if r.OnDenial != nil {
		r.OnDenial()
	}
}

// maxStalePaths limits the paths in the advice for git.
const maxStalePaths = 20

// addStalePath adds a file of a work tree that git was not allowed to update.
func (r *Report) addStalePath(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.stalePaths, path) {
		r.stalePaths = append(r.stalePaths, path)
	}
}

func describeStalePaths(stalePaths []string) string {
	var words []string
	for _, path := range stalePaths[:min(len(stalePaths), maxStalePaths)] {
		words = append(words, quoteWord(path))
	}
	if len(stalePaths) > maxStalePaths {
		words = append(words, "# and more")
	}
	return "git was not allowed to update some files, so they are stale even if it reported success\n" +
		"  to finish, check `git status`, then run this and allow its prompt: git restore -- " + strings.Join(words, " ") + "\n" +
		"  remove any of them that `git status` lists as untracked"
}

// AddHiddenToolDirs adds the hidden directories in and above dir without which a tool fails.
func (r *Report) AddHiddenToolDirs(files *policy.Files, dir string) {
	for _, hidden := range sandbox.ListHiddenToolDirs(files, dir) {
		r.add(&r.denials, hidden.Breaks+" cannot work while "+plaintext.Line(hidden.Path)+" is hidden: "+hidden.Decision.Why()+"\n  "+hidden.Decision.Mend)
	}
}

// AddUnreviewed adds a protected path that appeared while no broker ran.
func (r *Report) AddUnreviewed(path string) {
	r.AddWarning("review " + plaintext.Line(path) + ": it appeared during the command, and would later run outside the sandbox")
}

// maxVariableNames limits the names in one message.
const maxVariableNames = 10

// AddVariables adds variables that the command did not receive. fix says how to pass one.
func (r *Report) AddVariables(names []string, fix string) {
	if len(names) == 0 {
		return
	}
	list := strings.Join(names[:min(len(names), maxVariableNames)], ", ")
	if len(names) > maxVariableNames {
		list += " and more"
	}
	r.add(&r.denials, "removed from the environment: "+plaintext.Line(list)+"\n  "+fix+"; to see the rule: paddock explain '$"+plaintext.Line(names[0])+"'")
}

// Location is where a command runs, for resolving the paths that it names.
type Location struct {
	Dir, Home string
	Evaluate  func(path string) policy.Access
}

// NewErrorParser returns a writer for a command's error messages, which calls report for each refused path that they name.
// It ignores writes if hasBroker is set, since the broker reports those exactly.
func (l Location) NewErrorParser(hasBroker bool, report func(string, policy.Decision)) io.Writer {
	if hasBroker {
		return sandbox.NewReadErrorParser(l.Dir, l.Evaluate, report)
	}
	return sandbox.NewStderrParser(l.Dir, l.Evaluate, report)
}

// maxScannedText limits the command text in which paths are looked for.
const maxScannedText = 16 << 10

func (l Location) findPaths(text string) []string {
	text = text[:min(len(text), maxScannedText)]
	found := sandbox.FindPaths(strings.NewReplacer("~/", l.Home+"/", "$HOME/", l.Home+"/", "${HOME}/", l.Home+"/").Replace(text))
	for i, word := range found {
		found[i] = paths.AbsFrom(l.Dir, word)
	}
	return found
}

// AddHiddenArguments adds the hidden paths that text names. A hidden directory lists as empty, with no error to parse.
func (r *Report) AddHiddenArguments(location Location, text string) {
	for _, path := range location.findPaths(text) {
		access := location.Evaluate(path)
		if access.Effect != policy.Hidden && (access.Effect != policy.Blank || access.By.Content != "") {
			continue
		}
		if _, err := os.Lstat(path); err == nil {
			r.AddPath(path, access.Read())
		}
	}
}

// AddSuspectArguments adds the paths in text that a failed command could not have read, or written if no broker reports writes.
// It is for a command whose error messages went directly to a terminal.
func (r *Report) AddSuspectArguments(location Location, text string) {
	for _, path := range location.findPaths(text) {
		_, statErr := os.Lstat(path)
		switch access := location.Evaluate(path); {
		case !access.Visible() && statErr == nil:
			r.AddPath(path, access.Read())
		case sandbox.HasBroker():
		case access.Effect == policy.Protected || access.Effect == policy.Readable && (statErr != nil || strings.HasPrefix(path, location.Home+"/")):
			decision := access.Write()
			r.add(&r.denials, plaintext.Line(path)+" cannot be written in the sandbox: "+decision.Why()+"\n  "+decision.Mend)
		}
	}
}

// Take empties the report. It returns the warnings, and the denials if includeDenials is set.
func (r *Report) Take(includeDenials bool) (messages []string, hasDenials bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !includeDenials {
		r.denials = messageList{}
	}
	if r.denials.isTruncated || r.warnings.isTruncated {
		messages = []string{"more was stopped than is shown here: paddock log --blocked"}
	}
	messages = slices.Concat(messages, r.warnings.latest, r.denials.latest)
	if len(r.stalePaths) > 0 {
		messages = append(messages, describeStalePaths(r.stalePaths))
	}
	hasDenials = len(r.denials.latest) > 0 || r.hasDeniedWrite
	r.stalePaths = nil
	r.hasDeniedWrite = false
	r.denials = messageList{}
	r.warnings = messageList{}
	return messages, hasDenials
}

// ModelAdvice follows each denial that is shown to the model.
const ModelAdvice = "This is the user's sandbox, not a fault in the command or the network. Only the user can allow it, from Paddock's tray " +
	"or their own terminal. If you need it, do not look for another route: tell the user what you need and why."

// WriteForModel empties the report into w, with ModelAdvice after any denial.
func (r *Report) WriteForModel(w io.Writer) {
	messages, hasDenials := r.Take(true)
	if hasDenials {
		messages = append(messages, ModelAdvice)
	}
	var text strings.Builder
	for _, message := range messages {
		text.WriteString("\npaddock: " + plaintext.Block(message))
	}
	if text.Len() > 0 {
		_, _ = io.WriteString(w, text.String()+"\n")
	}
}
