package plan

import (
	"slices"
	"strings"
)

// standardDevices are the entries that every Linux sandbox has in its own /dev.
var standardDevices = strings.Fields("null zero full random urandom tty ptmx pts shm fd stdin stdout stderr")

// IsHostDevicePath reports whether path is below /dev and absent from a Linux sandbox unless a rule makes it writable.
func IsHostDevicePath(path string) bool {
	relative, isBelow := strings.CutPrefix(path, "/dev/")
	name, _, _ := strings.Cut(relative, "/")
	return isBelow && !slices.Contains(standardDevices, name)
}
