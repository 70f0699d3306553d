//go:build unix

package stage

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// listenOnLoopback returns a listener for the supervisor, which then accepts inside the sandbox's network with no relay.
func listenOnLoopback(address string) ([]int, error) {
	fd, err := openSocket(address, func(fd int, at unix.Sockaddr) error {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
		if err := unix.Bind(fd, at); err != nil {
			return err
		}
		return unix.Listen(fd, 1<<16)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	return []int{fd}, nil
}

// dialLoopback tries both loopback addresses, because a server on "localhost" may have bound either.
func dialLoopback(port int) ([]int, error) {
	fd, err := openSocket("127.0.0.1:"+strconv.Itoa(port), unix.Connect)
	if err != nil {
		fd, err = openSocket("[::1]:"+strconv.Itoa(port), unix.Connect)
	}
	if err != nil {
		return nil, err
	}
	return []int{fd}, nil
}

// openSocket takes a loopback address. Importing package net to read it would delay the stage by half a millisecond.
func openSocket(address string, use func(int, unix.Sockaddr) error) (int, error) {
	v4, v6 := &unix.SockaddrInet4{}, &unix.SockaddrInet6{Addr: [16]byte{15: 1}}
	family, at := unix.AF_INET, unix.Sockaddr(v4)
	if _, err := fmt.Sscanf(address, "[::1]:%d", &v6.Port); err == nil {
		family, at = unix.AF_INET6, v6
	} else if _, err := fmt.Sscanf(address, "%d.%d.%d.%d:%d", &v4.Addr[0], &v4.Addr[1], &v4.Addr[2], &v4.Addr[3], &v4.Port); err != nil {
		return 0, fmt.Errorf("%q is not a loopback address", address)
	}
	syscall.ForkLock.RLock()
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return 0, err
	}
	if err := use(fd, at); err != nil {
		_ = unix.Close(fd)
		return 0, err
	}
	return fd, nil
}

// connectThroughProxy joins standard input and output to a host through the proxy, given PROXY HOST PORT.
func connectThroughProxy(args []string) error {
	if len(args) != 3 {
		return errors.New("usage: " + ConnectFlag + " PROXY HOST PORT")
	}
	fd, err := openSocket(args[0], unix.Connect)
	if err != nil {
		return fmt.Errorf("paddock: cannot reach the proxy: %w", err)
	}
	conn, host := os.NewFile(uintptr(fd), "proxy"), args[1]
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	fmt.Fprintf(conn, "CONNECT %s:%s HTTP/1.0\r\n\r\n", host, args[2])
	reply := bufio.NewReader(conn)
	status, err := reply.ReadString('\n')
	for header := status; err == nil && strings.TrimSpace(header) != ""; {
		header, err = reply.ReadString('\n')
	}
	if !strings.Contains(status, " 200 ") {
		reason, _ := io.ReadAll(reply)
		return errors.New(strings.TrimSpace(string(reason)))
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = unix.Shutdown(fd, unix.SHUT_WR)
	}()
	_, err = io.Copy(os.Stdout, reply)
	return err
}
