//go:build linux && !amd64

package stage

var legacyOpenCalls, legacyWriteCalls []uint32
