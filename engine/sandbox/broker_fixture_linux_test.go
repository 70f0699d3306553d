package sandbox_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"paddock/app/e2e/testbed"
	"paddock/engine/policy"
	"paddock/engine/sandbox"
)

const createRepository = "git init -q; echo a >a; git add -A; git commit -qm first"

// brokerFixture runs scripts in a project, and records what the broker reports.
type brokerFixture struct {
	*testbed.User
	t     *testing.T
	rules []policy.PathRule
	// answer decides each prompt. Nil denies.
	answer func(context.Context, sandbox.WriteRequest) bool

	mu          sync.Mutex
	requests    []sandbox.WriteRequest
	deniedPaths []string
}

func approveAll(context.Context, sandbox.WriteRequest) bool { return true }

func newBrokerFixture(t *testing.T) *brokerFixture {
	f := &brokerFixture{User: testbed.NewUser(t), t: t}
	if !sandbox.HasBroker() {
		t.Skip("this kernel cannot run the broker")
	}
	f.Write("~/.gitconfig", "[user]\nname = T\nemail = t@example.test\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n")
	self, err := os.Executable()
	testbed.Must(t, err)
	f.Env = append(f.Env, "HELPER="+self+" "+helperFlag, "GIT_AUTHOR_DATE=1700000000 +0000", "GIT_COMMITTER_DATE=1700000000 +0000")
	return f
}

func (f *brokerFixture) addRule(effect policy.Effect, strength policy.Strength, glob string) {
	f.rules = append(f.rules, policy.GlobRule(policy.PathRule{Rule: policy.Rule{Text: glob}, Effect: effect, Strength: strength}, f.Path(glob)))
}

func (f *brokerFixture) buildCommand(script string) *sandbox.Command {
	files := sandbox.DefaultFiles(f.Dirs, f.Project, false)
	files.Add(f.rules...)
	return &sandbox.Command{
		Args: []string{"sh", "-ec", script}, Dir: f.Project, Dirs: f.Dirs, Env: f.Env, Files: files,
		AskWrite: func(ctx context.Context, request sandbox.WriteRequest) bool {
			f.mu.Lock()
			f.requests = append(f.requests, request)
			f.mu.Unlock()
			return f.answer != nil && f.answer(ctx, request)
		},
		OnDeniedWrite: func(request sandbox.WriteRequest) {
			path := request.Path
			f.mu.Lock()
			defer f.mu.Unlock()
			f.deniedPaths = append(f.deniedPaths, path)
		},
	}
}

func (f *brokerFixture) runInside(script string) (output string, status int) {
	f.t.Helper()
	f.requests = nil
	f.deniedPaths = nil
	var text strings.Builder
	command := f.buildCommand(script)
	command.Stdout = &text
	command.Stderr = &text
	exit, err := command.Run(f.t.Context())
	testbed.Must(f.t, err)
	return text.String(), exit.Status
}

func (f *brokerFixture) runOutside(script string) string {
	f.t.Helper()
	return f.OK("sh", "-ec", script)
}

func (f *brokerFixture) listRequestedPaths() (paths []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, request := range f.requests {
		paths = append(paths, strings.TrimPrefix(request.Path, f.Project+"/"))
	}
	return slices.Compact(paths)
}

// expectUnasked checks that script succeeds with no prompt and no denial.
func (f *brokerFixture) expectUnasked(script string) string {
	f.t.Helper()
	output, status := f.runInside(script)
	if status != 0 || len(f.requests)+len(f.deniedPaths) > 0 {
		f.t.Errorf("%s: status %d, prompts %q, denials %q, output:\n%s", script, status, f.listRequestedPaths(), f.deniedPaths, output)
	}
	return output
}

// start runs script in the background. It stops at "read line" until finish is called.
func (f *brokerFixture) start(command *sandbox.Command) (finish func() (output string, err error)) {
	reader, writer, err := os.Pipe()
	testbed.Must(f.t, err)
	var text strings.Builder
	command.Args[2] = "touch started; " + command.Args[2]
	command.Stdin = reader
	command.Stdout = &text
	command.Stderr = &text
	result := make(chan error, 1)
	go func() {
		_, err := command.Run(f.t.Context())
		_ = reader.Close()
		result <- err
	}()
	marker := "started"
	if command.Layer != nil {
		marker = command.Layer.Files + "/started"
	}
	testbed.Eventually(f.t, "the command to start", func() bool { return f.Exists(marker) || len(result) > 0 })
	return func() (string, error) {
		_, _ = writer.WriteString("\n")
		_ = writer.Close()
		err := <-result
		return text.String(), err
	}
}
