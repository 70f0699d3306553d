//go:build unix

package sandbox

import (
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"paddock/engine/sandbox/internal/plan"
)

func checkStreams(streams ...any) error {
	for _, stream := range streams {
		if file, isFile := stream.(*os.File); isFile {
			if info, err := file.Stat(); err == nil && info.IsDir() {
				return errors.New("a standard stream is a directory, which would lead out of the sandbox")
			}
		}
	}
	return nil
}

// openStderr returns the file for the command's standard error, and a function that waits for the end of its output.
func (c *Command) openStderr(p *plan.Plan) (stream *os.File, wait func(), err error) {
	if file, isFile := c.Stderr.(*os.File); isFile && (isTerminal(file) || c.OnBlocked == nil) {
		return file, func() {}, nil
	}
	destination := c.Stderr
	if destination == nil {
		destination = io.Discard
	}
	if c.OnBlocked != nil {
		newParser := NewStderrParser
		if p.UsesBroker {
			newParser = NewReadErrorParser
		}
		destination = io.MultiWriter(destination, newParser(p.Dir, p.Evaluate, c.OnBlocked))
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(destination, struct{ io.Reader }{reader})
		_ = reader.Close() // after a failed write, so that the command's write fails too
		close(copied)
	}()
	return writer, func() {
		_ = writer.Close()
		<-copied
	}, nil
}

func isTerminal(file *os.File) (result bool) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { result = term.IsTerminal(int(fd)) })
	}
	return result
}

func isSameStream(a, b any) (same bool) {
	defer func() { _ = recover() }() // not every writer is comparable
	first, firstIsFile := a.(*os.File)
	second, secondIsFile := b.(*os.File)
	if !firstIsFile || !secondIsFile {
		return a == b
	}
	firstInfo, firstErr := first.Stat()
	secondInfo, secondErr := second.Stat()
	return firstErr == nil && secondErr == nil && os.SameFile(firstInfo, secondInfo)
}
