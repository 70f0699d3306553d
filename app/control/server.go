package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"paddock/engine/paths"
)

const (
	socketName     = "control.sock"
	maxSocketPath  = 100
	maxRequestSize = 1 << 20
)

// WithSocketPath calls use with a path for the socket name in dir. On Linux that path fits in a socket address however long dir is.
func WithSocketPath[T any](dir, name string, use func(path string) (T, error)) (T, error) {
	path := filepath.Join(dir, name)
	if len(path) > maxSocketPath && runtime.GOOS == "linux" {
		if file, err := os.Open(dir); err == nil {
			defer file.Close()
			path = fmt.Sprintf("/proc/self/fd/%d/%s", file.Fd(), name)
		}
	}
	return use(path)
}

// Listen opens the control socket. The caller holds the service's lock.
func Listen(dirs paths.Dirs) (net.Listener, error) { return ListenAt(dirs.Runtime, socketName) }

// ListenAt replaces the socket name in dir with one that only this user can reach.
func ListenAt(dir, name string) (net.Listener, error) {
	if err := os.Chmod(dir, 0o700); err != nil {
		return nil, err
	}
	return WithSocketPath(dir, name, func(path string) (net.Listener, error) {
		_ = os.Remove(path)
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
		if err != nil {
			return nil, fmt.Errorf("cannot open the control socket in %s: %w", dir, err)
		}
		listener.SetUnlinkOnClose(false) // the name may be a successor's by then
		return listener, os.Chmod(path, 0o600)
	})
}

// Handler serves one request. Its context ends when the client leaves.
type Handler func(ctx context.Context, request Request, send func(Reply) error) error

// Serve handles requests until the listener is closed.
func Serve(listener net.Listener, handle Handler) {
	Accept(listener, func(conn *net.UnixConn) { serveOne(conn, handle) })
}

// Accept calls serve in a new goroutine for each client, until the listener is closed.
func Accept(listener net.Listener, serve func(*net.UnixConn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		go serve(conn.(*net.UnixConn))
	}
}

func serveOne(conn *net.UnixConn, handle Handler) {
	defer conn.Close()
	send := func(reply Reply) error { return json.NewEncoder(conn).Encode(reply) }
	err := CheckPeer(conn)
	var request Request
	if err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxRequestSize)).Decode(&request)
	}
	if err == nil {
		ctx, cancel := context.WithCancel(context.Background())
		go func() { _, _ = io.Copy(io.Discard, conn); cancel() }()
		err = handle(ctx, request, send)
	}
	if err != nil {
		_ = send(Reply{Error: err.Error()})
	}
}
