package hook

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"paddock/app/control"
	"paddock/app/runner"
	"paddock/engine/activity"
	"paddock/engine/approval"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
	"paddock/engine/sandbox"
)

// fileTool describes a tool that takes a path.
type fileTool struct {
	pathField string
	isWrite   bool
}

var fileTools = map[string]fileTool{
	"Read": {"file_path", false}, "Grep": {"path", false}, "Glob": {"path", false},
	"Edit": {"file_path", true}, "MultiEdit": {"file_path", true}, "Write": {"file_path", true}, "NotebookEdit": {"notebook_path", true},
}

// filePolicy is the policy of the session's file tools.
type filePolicy struct {
	*policy.Files
	evaluatePath func(string) policy.Access
}

func (h *handler) buildFilePolicy() (filePolicy, error) {
	files, err := runner.BuildFilePolicy(h.claude.View)
	files.Add(h.claude.ListToolRules(h.TranscriptPath)...)
	return filePolicy{files, sandbox.NewEvaluator(files)}, err
}

// processPaths matches the paths that show other processes: their environment, memory, open files and root.
const processPaths = "/{proc/{self,thread-self,[0-9]*},dev/{fd,shm,std*,pts,tty*}}/**"

// evaluate covers what a sandbox's own /proc and /dev keep from commands, too.
func (p filePolicy) evaluate(path string) policy.Access {
	if doublestar.MatchUnvalidated(processPaths, path) || doublestar.MatchUnvalidated(processPaths, paths.Real(path)) {
		return policy.Access{Effect: policy.Hidden, By: policy.Grant(policy.Hidden, "other processes", path)}
	}
	return p.evaluatePath(path)
}

// resolveInput returns the absolute form of a path in the tool's input.
func (h *handler) resolveInput(path string) string {
	return h.store.Dirs().Expand(cmp.Or(h.Cwd, h.claude.View.Cwd), strings.TrimSpace(path))
}

func (h *handler) checkFileTool() output {
	tool, isFileTool := fileTools[h.Tool]
	if !isFileTool {
		return output{}
	}
	files, err := h.buildFilePolicy()
	if err != nil {
		return deny(err.Error())
	}
	path := h.resolveInput(h.Input.getString(tool.pathField))
	access := files.evaluate(path)
	if access.Effect == policy.Private && !paths.Within(paths.Real(path), paths.Real(h.store.Dirs().ClaudeTemp)) {
		return h.checkTempFile(files, tool, path)
	}
	if result := h.decidePath(path, access, tool.isWrite); result.Decision != "" {
		return result
	}
	if h.Tool == "Grep" || h.Tool == "Glob" {
		return h.checkSearch(files, path)
	}
	return output{}
}

// decidePath leaves an allowed access to Claude Code's own rules.
func (h *handler) decidePath(path string, access policy.Access, isWrite bool) output {
	decision := access.Read()
	if isWrite {
		decision = access.Write()
	}
	if decision.Verdict == policy.Allow {
		return output{}
	}
	// The user can approve what no setting forbids.
	if access.Visible() && (access.Effect == policy.Readable || access.By.Strength == policy.Default) {
		// Claude Code shows its own prompt with the change. In the other modes it may answer that itself.
		if h.PermissionMode == "default" || h.PermissionMode == "acceptEdits" {
			return output{Decision: policy.Ask, Reason: "paddock: changing " + path + " needs the user's approval: " + decision.Why() + "\n  " + decision.Mend}
		}
		answer := h.askAboutWrite(paths.Real(path))
		if answer.Verdict == policy.Allow {
			h.log(activity.Row{Path: path, Decision: answer})
			return output{Decision: policy.Allow, Reason: "paddock: the user allowed it"}
		}
		decision.Reason = decision.Why() + ", and " + answer.Why()
		decision.Mend = runner.FormatAllowCommand(path, true)
	}
	h.log(activity.Row{Path: path, Decision: decision})
	return deny(runner.DescribeDeniedPath(path, decision))
}

func (h *handler) askAboutWrite(path string) policy.Decision {
	before, _ := safefile.ReadSmall(path)
	after := h.Input.getString("content")
	if h.Tool == "Edit" {
		count := 1
		if string(h.Input["replace_all"]) == "true" {
			count = -1
		}
		after = strings.Replace(before, h.Input.getString("old_string"), h.Input.getString("new_string"), count)
	}
	request := approval.WriteRequest{Write: approval.Write{Path: path, Operation: "modify"}, CommandID: "tool-" + rand.Text(), Grant: path}
	if h.Tool == "Edit" || h.Tool == "Write" {
		request.Diff = runner.FormatDiff(before, after)
	}
	return control.AskWrite(context.Background(), h.store.Dirs(), request, h.getRequester(h.Tool+" "+path))
}

func (h *handler) getRequester(command string) approval.Asker {
	dirs := h.store.Dirs()
	cwd := h.claude.View.Cwd
	return approval.Asker{Project: dirs.Project(cwd), Cwd: cwd, Session: h.SessionID, Command: runner.MaskCommand(h.store, command), ClaudeDir: dirs.Claude}
}

// checkTempFile sends a path in /tmp to the session's own, so that the file tools and the commands see the same files.
func (h *handler) checkTempFile(files filePolicy, tool fileTool, path string) output {
	confinement := h.claude.View.GetConfinement()
	tempDir := runner.GetSessionTempDir(h.store.Dirs(), h.claude.Process)
	sessionPath := tempDir + strings.TrimPrefix(path, "/tmp")
	_, sessionErr := os.Lstat(sessionPath)
	_, hostErr := os.Lstat(path)
	isHostFile := hostErr == nil && sessionErr != nil
	switch {
	case !confinement.UsesSessionSandbox():
		return output{} // the built-in sandbox shows the host's /tmp
	case isHostFile || !paths.Within(path, "/tmp"):
		return output{Decision: policy.Ask, Reason: "paddock: " + path + " needs the user's approval: commands have their own temporary directories, and cannot see this one\n  " + files.evaluate(path).Read().Mend}
	}
	if err := os.MkdirAll(tempDir, 0o700); err != nil {
		return deny("cannot create the session's /tmp: " + err.Error())
	}
	if target := paths.Real(sessionPath); !paths.Within(target, paths.Real(tempDir)) {
		return deny("blocked " + path + ": a command made it a link to " + target + "\n  use that path directly")
	}
	h.Input.set(tool.pathField, sessionPath)
	result := output{UpdatedInput: h.Input, Context: "paddock: this session has its own /tmp. Commands see this file as " + path + ". To Edit it, use " + sessionPath + "."}
	if !tool.isWrite || h.isAutoAllowOn() || h.PermissionMode == "acceptEdits" {
		result.Decision = policy.Allow
	}
	return result
}

func (h *handler) log(row activity.Row) {
	dirs := h.store.Dirs()
	row.Project = dirs.Project(h.claude.View.Cwd)
	row.Session = h.SessionID
	row.Command = h.Tool
	log := activity.Open(dirs)
	log.Add(row)
	_ = log.Flush()
}
