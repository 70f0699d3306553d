package bwrap

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// mountFlag makes the program mount overlays and become bubblewrap. It is started
// in a namespace of its own, with: LOWER UPPER WORK… -- BUBBLEWRAP ARG…
const mountFlag = "--paddock-mount"

// init stays on the main thread, so the capabilities that it gives up are gone from what it starts.
func init() {
	if len(os.Args) > 1 && os.Args[1] == mountFlag {
		fmt.Fprintln(os.Stderr, mountAndExec(os.Args[2:]))
		os.Exit(1)
	}
}

func mountAndExec(args []string) error {
	end := slices.Index(args, "--")
	if end < 0 || end%3 != 0 || end == len(args)-1 {
		return errors.New(mountFlag + " is for Paddock's own use")
	}
	for dirs := range slices.Chunk(args[:end], 3) {
		if err := (overlay{lower: dirs[0], upper: dirs[1], work: dirs[2]}).mount(); err != nil {
			return fmt.Errorf("cannot mount an overlay on %s: %w", dirs[0], err)
		}
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	return unix.Exec(args[end+1], args[end+1:], nil)
}

// mount puts the overlay on top of its own work directory, which nothing else needs to reach.
func (o overlay) mount() error {
	options := "userxattr"
	for option, dir := range map[string]string{"lowerdir": o.lower, "upperdir": o.upper, "workdir": o.work} {
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		options += fmt.Sprintf(",%s=/proc/self/fd/%d", option, fd) // a name may hold commas and colons
	}
	return unix.Mount("overlay", o.work, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
}
