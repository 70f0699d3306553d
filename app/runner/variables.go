package runner

import (
	"bytes"
	"slices"
	"sync"
)

// VariableScanner is a writer that notes which of some variable names appear in the text written to it.
// It is safe for concurrent use.
type VariableScanner struct {
	mu        sync.Mutex
	remaining []string
	found     []string
	tail      []byte // the end of the previous write, in case a name spans two
}

// maxVariableNameLength limits the part of a name that may lie in the previous write.
const maxVariableNameLength = 128

// NewVariableScanner returns a VariableScanner for names.
func NewVariableScanner(names []string) *VariableScanner {
	return &VariableScanner{remaining: slices.Clone(names)}
}

func (s *VariableScanner) Write(chunk []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	boundary := slices.Concat(s.tail, chunk[:min(len(chunk), maxVariableNameLength)])
	s.remaining = slices.DeleteFunc(s.remaining, func(name string) bool {
		isFound := bytes.Contains(boundary, []byte(name)) || bytes.Contains(chunk, []byte(name))
		if isFound {
			s.found = append(s.found, name)
		}
		return isFound
	})
	s.tail = append(s.tail, chunk[max(0, len(chunk)-maxVariableNameLength):]...)
	s.tail = s.tail[max(0, len(s.tail)-maxVariableNameLength):]
	return len(chunk), nil
}

// ListFound returns the names that have appeared.
func (s *VariableScanner) ListFound() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.found)
}
