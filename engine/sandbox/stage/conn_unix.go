//go:build unix

package stage

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"golang.org/x/sys/unix"
)

// Kind is the type of a Message.
type Kind byte

// Requests from the supervisor. Each gets a Reply with the same ID.
const (
	// Configure applies the Spec in Payload to later commands. The reply's descriptor, if any, is the seccomp listener.
	Configure Kind = iota + 1
	// Spawn starts the Process in Payload with FDs as its standard streams. The ID then identifies the process,
	// and the reply's Value is its PID in the sandbox.
	Spawn
	// Listen returns a TCP listener on the loopback address in Payload.
	Listen
	// Dial returns a connection to loopback port Value.
	Dial
	// CheckProcesses replies with Value 1 if any command or descendant is running.
	CheckProcesses
	// ListPorts replies with the listening TCP ports, two bytes each.
	ListPorts
)

// Notifications from the supervisor about process ID. They get no reply.
const (
	Signal      Kind = iota + 16 // send signal Value to the process
	SignalGroup                  // to its process group, as a terminal does
	SignalTree                   // to its process group and all its descendants
	Resume                       // continue it, as the foreground job if Value is 1
)

// Messages from the stage.
const (
	Reply   Kind = iota + 32
	Failure      // a Reply whose Value is an errno, with a description in Payload
	Stopped      // process ID was stopped by signal Value
	Exited       // process ID has ended with wait status Value
)

// Message is the unit that a Conn carries.
type Message struct {
	Kind    Kind
	ID      uint32
	Value   int
	Payload []byte
	FDs     []int // at most three; the receiver gets duplicates
}

const (
	headerSize = 13
	maxFDs     = 3
)

// Conn is one end of the socket between the supervisor and the stage.
type Conn struct {
	FD     int
	sendMu sync.Mutex
}

// Send writes m. It is safe for concurrent use.
func (c *Conn) Send(m Message) error {
	data := make([]byte, 1, headerSize+len(m.Payload))
	data[0] = byte(m.Kind)
	for _, field := range []uint32{m.ID, uint32(m.Value), uint32(len(m.Payload))} {
		data = binary.BigEndian.AppendUint32(data, field)
	}
	data = append(data, m.Payload...)
	var rights []byte
	if len(m.FDs) > 0 {
		rights = unix.UnixRights(m.FDs...)
	}
	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	for len(data) > 0 {
		n, err := unix.SendmsgN(c.FD, data, rights, nil, 0)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		data = data[n:]
		rights = nil
	}
	return nil
}

// Receive waits for a message. It returns io.EOF once the peer has closed the socket.
func (c *Conn) Receive() (Message, error) {
	var m Message
	header := make([]byte, headerSize)
	if err := c.readFull(header, &m); err != nil {
		return Message{}, err
	}
	m.Kind = Kind(header[0])
	m.ID = binary.BigEndian.Uint32(header[1:])
	m.Value = int(binary.BigEndian.Uint32(header[5:]))
	m.Payload = make([]byte, binary.BigEndian.Uint32(header[9:]))
	return m, c.readFull(m.Payload, &m)
}

// readFull fills buffer, and adds the descriptors that arrive with it to m.
func (c *Conn) readFull(buffer []byte, m *Message) error {
	rights := make([]byte, unix.CmsgSpace(4*maxFDs))
	for len(buffer) > 0 {
		n, rightsSize, _, _, err := unix.Recvmsg(c.FD, buffer, rights, receiveFlags)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return io.EOF
		}
		buffer = buffer[n:]
		controls, _ := unix.ParseSocketControlMessage(rights[:rightsSize])
		for _, control := range controls {
			fds, _ := unix.ParseUnixRights(&control)
			for _, fd := range fds {
				unix.CloseOnExec(fd)
			}
			m.FDs = append(m.FDs, fds...)
		}
	}
	return nil
}

// CloseFDs closes the message's descriptors.
func (m Message) CloseFDs() {
	for _, fd := range m.FDs {
		_ = unix.Close(fd)
	}
}
