//go:build unix

package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"

	"paddock/engine/sandbox/stage"
)

// listenerKind says why the supervisor listens inside a sandbox.
type listenerKind int

const (
	permanentListener listenerKind = iota // the proxy, or Session.Serve
	hostForwarder                         // a port of Command.Loopback
	instanceForwarder                     // a port of an earlier sandbox of the session
)

type innerListener struct {
	net.Listener
	kind listenerKind
}

// serve listens on address inside the sandbox, and calls accept in a new goroutine.
func (i *instance) serve(address string, kind listenerKind, accept func(net.Listener)) error {
	reply, err := i.process.Call(stage.Message{Kind: stage.Listen, Payload: []byte(address)})
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(reply.FDs[0]), address)
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return err
	}
	i.listeners[address] = &innerListener{listener, kind}
	go accept(listener)
	return nil
}

func (i *instance) closeListener(address string) {
	_ = i.listeners[address].Close()
	delete(i.listeners, address)
}

func (i *instance) dial(port uint16) (net.Conn, error) {
	reply, err := i.process.Call(stage.Message{Kind: stage.Dial, Value: int(port)})
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(reply.FDs[0]), "connection")
	defer file.Close()
	return net.FileConn(file)
}

// listProcessPorts omits the supervisor's own listeners.
func (i *instance) listProcessPorts() []uint16 {
	if !i.isBusy() {
		return nil
	}
	reply, _ := i.process.Call(stage.Message{Kind: stage.ListPorts})
	var ports []uint16
	for encoded := range slices.Chunk(reply.Payload, 2) {
		ports = append(ports, binary.BigEndian.Uint16(encoded))
	}
	for _, listener := range i.listeners {
		ports = slices.DeleteFunc(ports, func(port uint16) bool { return int(port) == listener.Addr().(*net.TCPAddr).Port })
	}
	return ports
}

// updateForwarding makes the host's allowed ports, and those of earlier sandboxes, appear in the current sandbox.
// A port that cannot be bound is tried again at the next update, and is still reachable through the proxy.
func (s *Session) updateForwarding() {
	current := s.getCurrent()
	if !backend.UsesNamespaces() {
		return
	}
	desired := map[string]bool{}
	forward := func(address string, kind listenerKind, accept func(net.Listener)) {
		desired[address] = true
		if current.listeners[address] == nil {
			_ = current.serve(address, kind, accept)
		}
	}
	for _, destination := range s.loopback {
		if current.proxy != nil {
			forward(destination.String(), hostForwarder, func(listener net.Listener) { _ = current.proxy.Forward(listener, destination) })
		}
	}
	for _, earlier := range s.instances[:len(s.instances)-1] {
		for _, port := range earlier.listProcessPorts() {
			forward(formatLoopback(port), instanceForwarder, func(listener net.Listener) {
				forwardConnections(listener, func() (net.Conn, error) { return earlier.dial(port) })
			})
		}
	}
	for address, listener := range current.listeners {
		if listener.kind != permanentListener && !desired[address] {
			current.closeListener(address)
		}
	}
}

func formatLoopback(port uint16) string { return fmt.Sprint("127.0.0.1:", port) }

// Serve listens on a loopback port inside the current sandbox, and calls accept in a new goroutine.
// The listener is closed with the sandbox. The error is errors.ErrUnsupported if the loopback is the host's.
func (s *Session) Serve(port uint16, accept func(net.Listener)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !backend.UsesNamespaces() {
		return errors.ErrUnsupported
	}
	if s.getCurrent() == nil {
		return errSessionClosed
	}
	return s.getCurrent().serve(formatLoopback(port), permanentListener, accept)
}

// publication is a port of the sandbox that appears on the host's loopback.
type publication struct {
	PortMapping
	listener net.Listener
}

// Publish makes mapping.Port reachable on the host's loopback until the Session ends, and returns the mapping in force.
// With no HostPort it takes the same number if that is free, and otherwise any.
func (s *Session) Publish(mapping PortMapping) (PortMapping, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		return mapping, errSessionClosed
	}
	for _, existing := range s.published {
		if existing.Port == mapping.Port && (mapping.HostPort == 0 || existing.HostPort == mapping.HostPort) {
			return existing.PortMapping, nil
		}
	}
	anyHostPort := mapping.HostPort == 0
	if anyHostPort {
		mapping.HostPort = mapping.Port
	}
	if !backend.UsesNamespaces() && mapping.HostPort == mapping.Port {
		return mapping, nil
	}
	listener, err := net.Listen("tcp", formatLoopback(mapping.HostPort))
	if err != nil && anyHostPort {
		listener, err = net.Listen("tcp", formatLoopback(0))
	}
	if err != nil {
		return mapping, fmt.Errorf("cannot publish port %d: %w\n  stop what uses it, or choose another host port, as in 8080:%[1]d", mapping.Port, err)
	}
	mapping.HostPort = uint16(listener.Addr().(*net.TCPAddr).Port)
	s.published = append(s.published, publication{mapping, listener})
	go forwardConnections(listener, func() (net.Conn, error) {
		s.mu.Lock()
		current := s.getCurrent()
		s.mu.Unlock()
		if current == nil {
			return nil, errSessionClosed
		}
		return current.dial(mapping.Port)
	})
	return mapping, nil
}

// ListPublished returns the mappings that Publish has made.
func (s *Session) ListPublished() []PortMapping {
	s.mu.Lock()
	defer s.mu.Unlock()
	mappings := []PortMapping{}
	for _, p := range s.published {
		mappings = append(mappings, p.PortMapping)
	}
	return mappings
}

// forwardConnections joins each client of listener to a connection from dial, until listener is closed.
func forwardConnections(listener net.Listener, dial func() (net.Conn, error)) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			server, err := dial()
			if err != nil {
				return
			}
			defer server.Close()
			var copies sync.WaitGroup
			for _, direction := range [][2]net.Conn{{client, server}, {server, client}} {
				copies.Go(func() {
					_, _ = io.Copy(direction[0], direction[1])
					_ = direction[0].(*net.TCPConn).CloseWrite()
				})
			}
			copies.Wait()
		}()
	}
}
