package stage

import (
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The first Landlock versions that can do these things.
const (
	ABIRename   = 2
	abiTruncate = 3
	ABISockets  = 9
)

// LandlockABI is the kernel's version of Landlock, or 0.
func LandlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

const readFile = unix.LANDLOCK_ACCESS_FS_READ_FILE

// changeEntries leaves out the right to create a socket. A socket runs nothing, and only its own process can bind one.
const changeEntries = unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_MAKE_DIR |
	unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
	unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK

// applyLandlock adds what mounts cannot do. A mount over a file comes off when the
// host replaces the file, and a read-only mount leaves pipes and sockets open.
func applyLandlock(spec Spec) error {
	write := uint64(unix.LANDLOCK_ACCESS_FS_WRITE_FILE)
	if LandlockABI() >= abiTruncate {
		write |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: readFile | write | unix.LANDLOCK_ACCESS_FS_REFER}
	if spec.HasOption(AskWrites) {
		attr.Handled_access_fs |= changeEntries
	}
	if spec.HasOption(OwnSockets) {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr.Handled_access_fs), 0)
	if errno != 0 {
		return errno
	}
	rules := ruleset(fd)
	defer func() { _ = unix.Close(int(rules)) }()

	rules.grantPath(unix.AT_FDCWD, "/", unix.LANDLOCK_ACCESS_FS_REFER)
	if len(spec.EnumeratedDirs) == 0 {
		rules.grantPath(unix.AT_FDCWD, "/", readFile)
	}
	skipped := map[string]bool{}
	for _, path := range slices.Concat(spec.EnumeratedDirs, spec.DeniedFiles) {
		skipped[path] = true
	}
	for _, dir := range spec.EnumeratedDirs {
		rules.grantEntries(dir, skipped)
	}
	for _, path := range spec.Writable {
		rules.grantPath(unix.AT_FDCWD, path, readFile|write)
		if spec.HasOption(AskWrites) {
			rules.grantPath(unix.AT_FDCWD, path, changeEntries) // a separate rule, since it fails on a file
		}
	}
	for _, path := range spec.Brokered {
		rules.grantPath(unix.AT_FDCWD, path, readFile)
	}
	for _, path := range spec.Sockets {
		rules.grantPath(unix.AT_FDCWD, path, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
	}
	// /dev/stdout and the like open the file afresh.
	for _, stream := range []int{0, 1, stderrFD} {
		flags, _ := unix.FcntlInt(uintptr(stream), unix.F_GETFL, 0)
		rules.grant(stream, [4]uint64{readFile, write, readFile | write}[flags&unix.O_ACCMODE])
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// ruleset only grants, so a grant that fails leaves the sandbox tighter.
type ruleset int

func (r ruleset) grant(fd int, access uint64) {
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, _ = unix.RawSyscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
}

func (r ruleset) grantPath(dir int, path string, access uint64) {
	if fd, err := unix.Openat(dir, path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
		r.grant(fd, access)
		_ = unix.Close(fd)
	}
}

func (r ruleset) grantEntries(dir string, skipped map[string]bool) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(fd), dir)
	defer file.Close()
	names, _ := file.Readdirnames(-1)
	for _, name := range names {
		if !skipped[filepath.Join(dir, name)] {
			r.grantPath(fd, name, readFile)
		}
	}
}
