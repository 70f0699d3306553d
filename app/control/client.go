package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"paddock/engine/approval"
	"paddock/engine/paths"
	"paddock/engine/policy"
)

// replyTime bounds a call, so that a stopped service cannot hang its clients.
const replyTime = approval.HoldTime + 15*time.Second

// ErrNoService means that nothing listens on the control socket.
var ErrNoService = errors.New("the Paddock service is not running\n  start the tray, or run: paddock serve")

var errDropped = errors.New("the Paddock service stopped before it answered")

// Call sends one request and returns the reply.
func Call(ctx context.Context, dirs paths.Dirs, request Request) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, replyTime)
	defer cancel()
	err = Stream(ctx, dirs, request, func(r Reply) bool { reply = r; return false })
	return reply, err
}

// Stream sends a request and hands over replies until receive returns false.
func Stream(ctx context.Context, dirs paths.Dirs, request Request, receive func(Reply) bool) error {
	conn, err := dial(ctx, dirs)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = json.NewEncoder(conn).Encode(request) // the read says more about a failure
	for decoder := json.NewDecoder(conn); ; {
		var reply Reply
		switch err := decoder.Decode(&reply); {
		case ctx.Err() != nil:
			return fmt.Errorf("the Paddock service did not answer: %w", ctx.Err())
		case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
			return errDropped
		case err != nil:
			return err
		case reply.Error != "":
			return errors.New(reply.Error)
		case !receive(reply):
			return nil
		}
	}
}

func dial(ctx context.Context, dirs paths.Dirs) (net.Conn, error) {
	for {
		conn, err := WithSocketPath(dirs.Runtime, socketName, func(path string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", path) })
		switch {
		case errors.Is(err, syscall.EAGAIN): // a burst has filled the backlog
			time.Sleep(5 * time.Millisecond)
		case err != nil:
			return nil, ErrNoService
		default:
			return conn, nil
		}
	}
}

// Ask holds until the user answers. With no service it refuses at once.
func Ask(ctx context.Context, dirs paths.Dirs, dst policy.Destination, asker approval.Asker) policy.Decision {
	return askAboutHost(ctx, dirs, dst, asker, 0)
}

// AskWrite holds until the user answers, unless write is only an offer. With no service it refuses at once.
func AskWrite(ctx context.Context, dirs paths.Dirs, write approval.WriteRequest, asker approval.Asker) policy.Decision {
	decision, err := ask(ctx, dirs, Request{Op: OpAskWrite, Write: write, Asker: asker}, 0)
	switch {
	case ctx.Err() != nil && err != nil:
		return approval.RefuseWrite("the command stopped waiting for your answer")
	case err != nil:
		return approval.RefuseWrite("no Paddock service is running to ask you")
	}
	return decision
}

// AskSuccessor is Ask for the moment when one service is making way for another.
func AskSuccessor(ctx context.Context, dirs paths.Dirs, dst policy.Destination, asker approval.Asker) policy.Decision {
	return askAboutHost(ctx, dirs, dst, asker, handOverTries)
}

const handOverTries = 50

func askAboutHost(ctx context.Context, dirs paths.Dirs, dst policy.Destination, asker approval.Asker, tries int) policy.Decision {
	decision, err := ask(ctx, dirs, Request{Op: OpAsk, Destination: dst, Asker: asker}, tries)
	switch {
	case ctx.Err() != nil && err != nil:
		return approval.Refuse(dst, "not on the allowlist, and the command stopped waiting for your answer")
	case err != nil:
		return approval.Refuse(dst, "not on the allowlist")
	}
	return decision
}

// ask repeats request up to tries times, and also while one service hands over to another.
func ask(ctx context.Context, dirs paths.Dirs, request Request, tries int) (policy.Decision, error) {
	for wasDropped := false; ; tries-- {
		reply, err := Call(ctx, dirs, request)
		switch {
		case err == nil || ctx.Err() != nil:
			return reply.Decision, err
		case errors.Is(err, errDropped) && !wasDropped:
			wasDropped = true
			tries = handOverTries
		case tries <= 0:
			return policy.Decision{}, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}
