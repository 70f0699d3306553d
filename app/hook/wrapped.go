package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"paddock/app/runner"
	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox"
)

// WrappedAgent explains denials to a Claude Code that runs inside `paddock run`. Its hooks post each tool's result here.
// Everything that it receives comes from inside the sandbox, and it only ever answers with text.
type WrappedAgent struct {
	// Report collects the refused hosts. It is emptied at each event.
	Report   runner.Report
	Location runner.Location
	// OnDeniedPath receives each refused path that a result names.
	OnDeniedPath func(string, policy.Decision)
	// OnToolResult is called before Report is emptied. command is "" for a tool other than Bash.
	OnToolResult func(command string, hasFailed bool)
}

// maxWrappedEventSize bounds what a sandbox can make its supervisor hold.
const maxWrappedEventSize = 4 << 20

// Serve answers hook events on listener until it is closed.
func (a *WrappedAgent) Serve(listener net.Listener) {
	const maxConnections = 8
	server := &http.Server{Handler: a, ReadTimeout: 10 * time.Second}
	_ = server.Serve(netutil.LimitListener(listener, maxConnections))
}

func (a *WrappedAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e, _ := readEvent(http.MaxBytesReader(w, r.Body, maxWrappedEventSize))
	if e.Name == "" {
		http.Error(w, "not a hook event", http.StatusBadRequest)
		return
	}
	location := a.Location
	if filepath.IsAbs(e.Cwd) {
		location.Dir = e.Cwd
	}
	var response jsonObject
	_ = json.Unmarshal(e.Response, &response)
	addPath := func(path string, decision policy.Decision) {
		a.Report.AddPath(path, decision)
		a.OnDeniedPath(path, decision)
	}
	parser := location.NewErrorParser(sandbox.HasBroker(), addPath)
	_, _ = fmt.Fprintln(parser, e.Error+"\n"+response.getString("stdout")+"\n"+response.getString("stderr"))
	a.Report.AddHiddenArguments(location, e.Input.getString("command"))
	if tool, isFileTool := fileTools[e.Tool]; isFileTool && e.Error != "" {
		path := paths.AbsFrom(location.Dir, e.Input.getString(tool.pathField))
		if access := location.Evaluate(path); !access.Visible() && access.Effect != policy.Private {
			addPath(path, access.Read())
		} else if access.Visible() && tool.isWrite && !sandbox.HasBroker() && access.Effect != policy.Writable {
			addPath(path, access.Write())
		}
	}
	a.OnToolResult(e.Input.getString("command"), e.Error != "")
	var advice strings.Builder
	a.Report.WriteForModel(&advice)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Connection", "close")
	if advice.Len() == 0 {
		_, _ = io.WriteString(w, "{}")
		return
	}
	_ = output{Context: strings.TrimSpace(advice.String())}.write(w, e)
}
