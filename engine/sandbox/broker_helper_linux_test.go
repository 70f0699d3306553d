package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// helperFlag makes the test binary run one of helpers, for the system calls that a shell cannot make.
const helperFlag = "--broker-test-helper"

const raceIterations = 3000

var helpers = map[string]func(args []string) error{
	"truncate": func(args []string) error { return unix.Truncate(args[0], 0) },
	"open-read-truncate": func(args []string) error {
		_, err := unix.Open(args[0], unix.O_RDONLY|unix.O_TRUNC, 0)
		return err
	},
	"openat2": func(args []string) error {
		_, err := unix.Openat2(unix.AT_FDCWD, args[0], &unix.OpenHow{Flags: unix.O_WRONLY | unix.O_TRUNC})
		return err
	},
	"fchmod": func(args []string) error {
		fd, err := unix.Open(args[0], unix.O_RDONLY, 0)
		return errors.Join(err, unix.Fchmod(fd, 0o755))
	},
	"set-acl": func(args []string) error {
		const acl = "\x02\x00\x00\x00" + "\x01\x00\x07\x00\xff\xff\xff\xff" + "\x04\x00\x05\x00\xff\xff\xff\xff" + "\x20\x00\x05\x00\xff\xff\xff\xff"
		return unix.Setxattr(args[0], "system.posix_acl_access", []byte(acl), 0)
	},
	"exchange": func(args []string) error {
		return unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], unix.RENAME_EXCHANGE)
	},
	// link-tmpfile writes "first", links the file, and then appends "second" through the descriptor.
	"link-tmpfile": func(args []string) error {
		fd, err := unix.Open(".", unix.O_TMPFILE|unix.O_WRONLY, 0o644)
		if err != nil {
			return err
		}
		_, _ = unix.Write(fd, []byte("first"))
		err = unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), unix.AT_FDCWD, args[0], unix.AT_SYMLINK_FOLLOW)
		_, _ = unix.Write(fd, []byte("second"))
		return err
	},
	"create-undumpable": func(args []string) error {
		dir, err := unix.Open(".", unix.O_RDONLY|unix.O_DIRECTORY, 0)
		return errors.Join(err, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Mkdirat(dir, args[0], 0o755), os.WriteFile(args[0]+"/file", nil, 0o644))
	},
	"listen": func(args []string) error {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		return errors.Join(err, unix.Bind(fd, &unix.SockaddrUnix{Name: args[0]}), unix.Listen(fd, 1))
	},
	// create-concurrently makes the same directories from several threads, children first, as npm does.
	"create-concurrently": func([]string) error {
		results := make(chan error)
		for range 4 {
			go func() {
				var err error
				for i := 0; i < 300 && err == nil; i++ {
					path := fmt.Sprint("tree/", i, "/child")
					err = os.Mkdir(path, 0o755)
					if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrExist) {
						err = os.MkdirAll(path, 0o755)
					}
				}
				results <- err
			}()
		}
		return errors.Join(<-results, <-results, <-results, <-results)
	},
	"swap-path-write": func(args []string) error { return openWhileSwappingPath(args, unix.O_WRONLY|unix.O_TRUNC) },
	"swap-path-read":  func(args []string) error { return openWhileSwappingPath(args, unix.O_RDONLY) },
	// swap-link truncates "link/NAME" while "link" alternates between two directories.
	"swap-link": func(args []string) error {
		if err := errors.Join(unix.Symlink(args[0], "link"), unix.Symlink(args[1], "other")); err != nil {
			return err
		}
		go func() {
			for {
				_ = unix.Renameat2(unix.AT_FDCWD, "link", unix.AT_FDCWD, "other", unix.RENAME_EXCHANGE)
			}
		}()
		for range raceIterations {
			_ = unix.Truncate("link/"+args[2], 0)
			_ = os.WriteFile("link/"+args[2], nil, 0o644)
		}
		return nil
	},
}

// openWhileSwappingPath opens a path that another thread alternates between args, and prints what it can read.
func openWhileSwappingPath(args []string, flags int) error {
	path := make([]byte, 256)
	go func() {
		for {
			for _, name := range args {
				copy(path, name+"\x00")
				_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
			}
		}
	}()
	contents := map[string]bool{}
	currentDir := unix.AT_FDCWD
	for range raceIterations {
		fd, _, errno := unix.Syscall(unix.SYS_OPENAT, uintptr(currentDir), uintptr(unsafe.Pointer(&path[0])), uintptr(flags))
		if errno == 0 {
			buffer := make([]byte, 64)
			size, _ := unix.Read(int(fd), buffer)
			contents[string(buffer[:max(size, 0)])] = true
			_ = unix.Close(int(fd))
		}
		_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
	fmt.Println(contents)
	return nil
}

func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != helperFlag {
		os.Exit(m.Run())
	}
	if err := helpers[os.Args[2]](os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, strings.Join(os.Args[2:], " "), err)
		os.Exit(1)
	}
}
