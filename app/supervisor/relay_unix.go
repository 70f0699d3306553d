//go:build unix

package supervisor

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"paddock/engine/sandbox"
)

// outputRelay copies a process's output to its client's streams through pipes. The process
// never holds the client's files, so it can reopen /dev/stdout, and its output can be inspected.
// Copying continues for as long as a background process keeps a pipe open.
type outputRelay struct {
	pipes   []*relayPipe
	writers []*os.File
}

type relayPipe struct {
	reader      *os.File
	destination *os.File
	observer    io.Writer // may be nil

	mu     sync.Mutex
	buffer []byte
}

// connect sets the streams of process from the client's three. newObserver, if set, returns a writer that also receives a pipe's output.
func (r *outputRelay) connect(process *sandbox.Process, streams []*os.File, newObserver func() io.Writer) (err error) {
	process.Stdin = streams[0]
	process.Stdout, err = r.addPipe(streams[1], newObserver)
	process.Stderr = process.Stdout
	if err == nil && !isSameFile(streams[1], streams[2]) {
		process.Stderr, err = r.addPipe(streams[2], newObserver)
	}
	if err != nil {
		r.closeWriters()
	}
	return err
}

func isSameFile(a, b *os.File) bool {
	first, firstErr := a.Stat()
	second, secondErr := b.Stat()
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (r *outputRelay) addPipe(stream *os.File, newObserver func() io.Writer) (*os.File, error) {
	fd, err := unix.FcntlInt(stream.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	pipe := &relayPipe{destination: os.NewFile(uintptr(fd), "output"), buffer: make([]byte, 64<<10)}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, pipe.destination.Close())
	}
	pipe.reader = reader
	if newObserver != nil {
		pipe.observer = newObserver()
	}
	r.pipes = append(r.pipes, pipe)
	r.writers = append(r.writers, writer)
	go pipe.copyUntilEOF()
	return writer, nil
}

// closeWriters is called once the process has started, or has failed to.
func (r *outputRelay) closeWriters() {
	closeFiles(r.writers)
	r.writers = nil
}

// maxPipeCapacity is the most that a process can have left in a pipe when it exits.
const maxPipeCapacity = 1 << 20

// flush copies what the process wrote before it exited, without waiting for its background processes.
func (r *outputRelay) flush() {
	for _, pipe := range r.pipes {
		raw, err := pipe.reader.SyscallConn()
		if err != nil {
			continue
		}
		_ = raw.Control(func(fd uintptr) {
			for total := 0; total < maxPipeCapacity; {
				n, err := pipe.copyChunk(fd)
				if err != nil {
					return
				}
				total += n
			}
		})
	}
}

func (p *relayPipe) copyUntilEOF() {
	// After a failed write, closing the reader makes the process's next write fail too.
	defer closeFiles([]*os.File{p.reader, p.destination})
	raw, err := p.reader.SyscallConn()
	for err == nil {
		readErr := raw.Read(func(fd uintptr) bool {
			_, err = p.copyChunk(fd)
			return !errors.Is(err, unix.EAGAIN)
		})
		err = errors.Join(err, readErr)
	}
}

// copyChunk returns unix.EAGAIN if the pipe is empty, and io.EOF once every writer has closed it.
func (p *relayPipe) copyChunk(fd uintptr) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n, err := unix.Read(int(fd), p.buffer)
	switch {
	case errors.Is(err, unix.EINTR):
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	if p.observer != nil {
		_, _ = p.observer.Write(p.buffer[:n])
	}
	return p.destination.Write(p.buffer[:n])
}
