//go:build unix && !linux

package stage

import "errors"

const receiveFlags = 0

func protectStage() error { return nil }

// restrictFileAccess and restrictSystemCalls have nothing to add to Seatbelt.
func restrictFileAccess(Spec) error { return nil }

func restrictSystemCalls(Spec) ([]int, error) { return nil, nil }

// selectAllProcesses can only name the commands' process groups, because there is no PID namespace.
func selectAllProcesses(groups []int) []int { return groups }

func listDescendants(int, int) []int { return nil }

func openTerminal() (master, slave int, err error) {
	return 0, 0, errors.New("a terminal inside a running sandbox needs Linux: redirect standard input")
}

// encodeListeningPorts returns none, because the sandbox shares the host's loopback.
func encodeListeningPorts() []byte { return nil }
