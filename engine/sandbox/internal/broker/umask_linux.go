package broker

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxPendingUmasks bounds threadState.pendingUmasks. Past it, the thread stops caching.
const maxPendingUmasks = 256

func parseUmask(field string) (int, error) {
	umask, err := strconv.ParseUint(field, 8, 12)
	return int(umask), err
}

// recordUmaskChange handles a call of umask, which then continues in the kernel.
// Other threads may share the caller's umask, so every cached value is dropped.
func (t *threadState) recordUmaskChange(tid uint32, umask int) {
	for _, dir := range t.procDirs {
		dir.hasUmask = false
	}
	if len(t.pendingUmasks) == maxPendingUmasks && !t.confirmUmaskChanges() {
		t.cachesUmasks = false
		clear(t.pendingUmasks)
	}
	t.pendingUmasks[tid] = umask
}

// confirmUmaskChanges reports whether the kernel has run every recorded call of umask.
func (t *threadState) confirmUmaskChanges() bool {
	for tid, expected := range t.pendingUmasks {
		status, _ := os.ReadFile(formatProcPath(tid, "status"))
		actual, err := parseUmask(findStatusField(status, "Umask"))
		if err != nil || actual == expected {
			delete(t.pendingUmasks, tid)
		}
	}
	return len(t.pendingUmasks) == 0
}

// readCallerUmask caches its result, because the kernel takes as long to format a status file as to create a file.
func (c *call) readCallerUmask() (int, error) {
	// The lookup fails if the cached thread has exited.
	if dir := c.procDirs[c.tid]; dir != nil && dir.hasUmask && unix.Faccessat(dir.dir, "status", unix.F_OK, 0) == nil {
		return dir.umask, nil
	}
	delete(c.pendingUmasks, c.tid)
	isStable := c.cachesUmasks && c.confirmUmaskChanges()
	field, err := c.readStatusField("Umask")
	if err != nil {
		return 0, err
	}
	umask, err := parseUmask(field)
	c.procDirs[c.tid].umask = umask
	c.procDirs[c.tid].hasUmask = isStable && err == nil
	return umask, err
}

// applyCallerUmask sets this thread's umask to the caller's. The kernel then also applies default ACLs correctly.
func (c *call) applyCallerUmask() error {
	umask, err := c.readCallerUmask()
	if err == nil && umask != c.umask {
		unix.Umask(umask)
		c.umask = umask
	}
	return err
}
