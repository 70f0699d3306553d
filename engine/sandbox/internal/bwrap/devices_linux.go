package bwrap

import (
	"io/fs"
	"os"

	"paddock/engine/policy"
	"paddock/engine/sandbox/internal/plan"
)

// buildDeviceArgs returns the mount for a region in /dev, which is a device or a directory of devices.
func buildDeviceArgs(region *plan.Region) []string {
	switch {
	case !plan.IsHostDevicePath(region.Path):
		return nil
	case region.Effect == policy.Writable && (region.IsDir() || region.Info.Mode()&fs.ModeDevice != 0):
		return []string{"--dev-bind", region.Path, region.Path}
	case region.Parent.Effect != policy.Writable || !plan.IsHostDevicePath(region.Parent.Path):
		return nil
	case region.IsDir(): // a restriction inside an opened directory
		return []string{"--tmpfs", region.Path}
	}
	return []string{"--ro-bind", os.DevNull, region.Path} // which cannot be opened, since the mount allows no devices
}
