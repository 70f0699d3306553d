package sandbox

import (
	"path/filepath"
	"runtime"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/sandbox/internal/plan"
)

// evaluateDevice corrects access, the policy's result for path, for the separate /dev of a Linux sandbox.
func evaluateDevice(path string, access policy.Access) policy.Access {
	path = filepath.Clean(path)
	if runtime.GOOS != "linux" || path == "/dev" || !paths.Within(path, "/dev") {
		return access
	}
	rule := policy.BuiltIn(policy.Hidden, "the host's devices", "/dev")
	switch {
	case paths.Within(path, "/dev/shm"):
		rule = policy.BuiltIn(policy.Private, "temporary files", "/dev/shm")
	case !plan.IsHostDevicePath(path):
		rule = policy.BuiltIn(policy.Writable, "the sandbox's own /dev", "/dev")
	case access.Effect != policy.Readable && plan.IsHostDevicePath(access.By.Path):
		if access.Effect == policy.Protected {
			access.Effect = policy.Hidden
		}
		return access
	}
	return policy.Access{Effect: rule.Effect, By: rule}
}
