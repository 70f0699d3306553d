package safefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// maxSmallFileSize is far above the size of any git config or editor setting.
const maxSmallFileSize = 4 << 20

// ReadSmall reads a file that a sandbox may have replaced with a FIFO or a very large file.
// It never blocks, and fails unless path is a regular file of at most 4 MB.
func ReadSmall(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return ReadSmallFile(file)
}

// ReadSmallFile is ReadSmall for an open file. It reads from offset 0.
func ReadSmallFile(file *os.File) (string, error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSmallFileSize {
		return "", fmt.Errorf("%s is not a regular file of at most %d MB", file.Name(), maxSmallFileSize>>20)
	}
	data := make([]byte, info.Size())
	n, err := file.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(data[:n]), err
}
