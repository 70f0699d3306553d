//go:build !unix

package hostexec

// canModify is true where ownership is not checked.
func canModify(string) bool { return true }
