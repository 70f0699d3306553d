//go:build unix

package supervisor

import (
	"encoding/json"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"paddock/engine/sandbox/stage"
)

// conn exchanges JSON messages, each with up to three descriptors.
type conn struct {
	file   *os.File
	frames *stage.Conn
}

// newConn takes ownership of socket.
func newConn(socket *net.UnixConn) (*conn, error) {
	defer socket.Close()
	file, err := socket.File()
	if err != nil {
		return nil, err
	}
	fd := int(file.Fd())
	return &conn{file: file, frames: &stage.Conn{FD: fd}}, unix.SetNonblock(fd, false)
}

func (c *conn) send(message any, fds ...int) error {
	payload, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return c.frames.Send(stage.Message{Payload: payload, FDs: fds})
}

// receive returns the message's descriptors as files, which the caller closes.
func (c *conn) receive(message any) ([]*os.File, error) {
	frame, err := c.frames.Receive()
	if err == nil {
		err = json.Unmarshal(frame.Payload, message)
	}
	if err != nil {
		frame.CloseFDs()
		return nil, err
	}
	var files []*os.File
	for _, fd := range frame.FDs {
		files = append(files, os.NewFile(uintptr(fd), "stream"))
	}
	return files, nil
}

// stopReceiving ends a receive in another goroutine.
func (c *conn) stopReceiving() { _ = unix.Shutdown(c.frames.FD, unix.SHUT_RD) }

func (c *conn) close() { _ = c.file.Close() }

func closeFiles(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
