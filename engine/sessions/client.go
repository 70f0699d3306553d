package sessions

import (
	"slices"
	"strconv"
	"strings"
)

// Identify returns the Session of process pid, with only its identity filled in.
func Identify(pid int) Session {
	started, _ := processStart(pid)
	return Session{PID: pid, started: started}
}

// ParseProcess is the inverse of Session.Process.
func ParseProcess(process string) Session {
	pidText, started, _ := strings.Cut(process, "@")
	pid, _ := strconv.Atoi(pidText)
	return Session{PID: pid, started: started}
}

// IsRunning reports whether the session's process still exists.
func (s Session) IsRunning() bool {
	if s.PID <= 0 {
		return false
	}
	started, running := processStart(s.PID)
	return running && started == s.started
}

// Flags are the command-line options of a Claude Code process that affect Paddock.
type Flags struct {
	// HooksDisabledBy is the option that turns hooks off, or "".
	HooksDisabledBy string
	// IgnoresUserSettings is set if --setting-sources omits the file that the toggle edits.
	IgnoresUserSettings bool
	AdditionalDirs      []string
}

// ReadFlags returns the session's Flags. They are empty on a system that does not show another process's arguments.
func (s Session) ReadFlags() Flags { return parseFlags(readProcessList(s.PID, "cmdline")) }

// ReadEnv returns the environment with which the session started, if the system shows it.
func (s Session) ReadEnv() []string { return readProcessList(s.PID, "environ") }

func parseFlags(args []string) Flags {
	var flags Flags
	for i, arg := range args {
		if arg == "--" {
			break
		}
		name, value, hasValue := strings.Cut(arg, "=")
		values := []string{value}
		if !hasValue {
			values = args[i+1:]
			if end := slices.IndexFunc(values, func(next string) bool { return strings.HasPrefix(next, "-") }); end >= 0 {
				values = values[:end]
			}
		}
		switch {
		case name == "--bare" || name == "--safe-mode":
			flags.HooksDisabledBy = name
		case name == "--add-dir":
			flags.AdditionalDirs = append(flags.AdditionalDirs, values...)
		case name == "--setting-sources" && len(values) > 0:
			flags.IgnoresUserSettings = !strings.Contains(values[0], "user")
		}
	}
	return flags
}
