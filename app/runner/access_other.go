//go:build !unix

package runner

// isWritableByUser is false where no sandbox runs.
func isWritableByUser(string) bool { return false }
