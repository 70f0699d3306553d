// Package stage is the first process inside a sandbox. It applies Landlock and
// seccomp, opens listeners for the supervisor, and is the parent of every command.
//
// It takes over during package initialisation, so a program that embeds the
// sandbox has nothing to call, and the sandbox does not wait for that program's start-up.
package stage

import (
	"encoding/binary"
	"errors"
	"slices"
)

// The first arguments that make a program act as the stage, or as ssh's ProxyCommand.
const (
	Flag        = "--paddock-stage"
	ConnectFlag = "--paddock-connect"
)

// The descriptors that the stage inherits after the standard three. Its own
// standard error goes to the supervisor, and stderrFD is the main command's.
const (
	connFD   = 3
	stderrFD = 4
)

// Options of a Spec.
const (
	Landlock = "landlock"
	// OwnSockets makes Landlock refuse the Unix sockets that were created outside.
	OwnSockets = "own-sockets"
	// AskSockets sends each connect call to the supervisor. If that is impossible, all Unix sockets are refused.
	AskSockets = "ask-sockets"
	// AskWrites sends each call that changes a file to the supervisor, and lets Landlock allow such calls only in Spec.Writable.
	AskWrites = "ask-writes"
	// AskReads also sends it each call that opens a file for reading.
	AskReads = "ask-reads"
	// Persistent keeps the stage running when a command signals it.
	Persistent = "persistent"
)

// Spec is the confinement that the stage applies to the commands that it starts.
type Spec struct {
	Options []string
	Files   []string // paths to create, each followed by its content
	// Only the current entries of EnumeratedDirs are readable, except for DeniedFiles.
	EnumeratedDirs, DeniedFiles []string
	Writable                    []string
	// Brokered directories are readable, and writable only through the supervisor.
	Brokered []string
	Sockets  []string
}

func (s *Spec) listFields() []*[]string {
	return []*[]string{&s.Options, &s.Files, &s.EnumeratedDirs, &s.DeniedFiles, &s.Writable, &s.Brokered, &s.Sockets}
}

// HasOption reports whether option is set.
func (s *Spec) HasOption(option string) bool { return slices.Contains(s.Options, option) }

// Encode returns the payload of a Configure message.
func (s *Spec) Encode() []byte { return encodeLists(s.listFields()) }

// Options of a Process.
const (
	// Main inherits the stage's streams and session. When it exits, every other process is killed.
	Main = "main"
	// Foreground makes a Main process the foreground job of the terminal.
	Foreground = "foreground"
	// NewTerminal gives the process a new pseudo-terminal, whose master is returned.
	NewTerminal = "new-terminal"
)

// Process is a command to start.
type Process struct {
	Args, Env, Options []string
	Dir                string
}

// Encode returns the payload of a Spawn message.
func (p *Process) Encode() []byte {
	return encodeLists([]*[]string{&p.Args, &p.Env, &p.Options, {p.Dir}})
}

func decodeProcess(data []byte) (Process, error) {
	var p Process
	var dir []string
	err := decodeLists(data, []*[]string{&p.Args, &p.Env, &p.Options, &dir})
	if err != nil || len(dir) != 1 || len(p.Args) == 0 {
		return Process{}, errTruncated
	}
	p.Dir = dir[0]
	return p, nil
}

var errTruncated = errors.New("the supervisor's message is truncated")

// encodeLists preserves every byte, because arguments and paths need not be UTF-8.
func encodeLists(lists []*[]string) []byte {
	data := make([]byte, 0, 8<<10)
	for _, list := range lists {
		data = binary.BigEndian.AppendUint32(data, uint32(len(*list)))
		for _, text := range *list {
			data = binary.BigEndian.AppendUint32(data, uint32(len(text)))
			data = append(data, text...)
		}
	}
	return data
}

func decodeLists(data []byte, lists []*[]string) (err error) {
	readLength := func() int {
		if len(data) < 4 || int(binary.BigEndian.Uint32(data)) > len(data)-4 {
			err = errTruncated
			return 0
		}
		length := binary.BigEndian.Uint32(data)
		data = data[4:]
		return int(length)
	}
	for _, list := range lists {
		for range readLength() {
			length := readLength()
			*list = append(*list, string(data[:length]))
			data = data[length:]
		}
	}
	return err
}
