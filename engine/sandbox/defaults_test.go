package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"paddock/engine/paths"
)

func BenchmarkDefaultFilesInRealisticHome(b *testing.B) {
	dirs := paths.ForHome(b.TempDir())
	createFile := func(format string, args ...any) {
		path := filepath.Join(dirs.Home, fmt.Sprintf(format, args...))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	for index := range 30 {
		createFile(".tool%d/login", index)
		createFile(".tool%drc", index)
	}
	for index := range 80 {
		createFile(".config/tool%d/login", index)
	}
	for index := range 50 {
		for fileIndex := range 15 {
			createFile("code/project%d/file%d", index, fileIndex)
		}
		createFile("code/project%d/.env", index/2*2)
	}
	for b.Loop() {
		NewEvaluator(DefaultFiles(dirs, filepath.Join(dirs.Home, "code", "project1"), false))
	}
}
