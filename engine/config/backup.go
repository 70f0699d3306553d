package config

import (
	"fmt"
	"os"

	"paddock/engine/safefile"
)

const backupSuffix = ".backup"

// saveBackup keeps data, the valid content just written to path, beside it.
// If that fails it removes the previous backup, which may lack a newer restriction.
func saveBackup(path string, data []byte) {
	if safefile.WritePrivate(path+backupSuffix, data) != nil {
		_ = os.Remove(path + backupSuffix)
	}
}

// formatRecoveryAdvice returns the remediation for an invalid config file at path.
func formatRecoveryAdvice(path string) string {
	const removal = "remove it to reset Paddock's own options; its entries in settings.json are still recognised"
	if _, err := os.Stat(path + backupSuffix); err != nil {
		return "  correct it, or " + removal
	}
	return fmt.Sprintf("  correct it, or restore the version that Paddock last saved: cp %q %q\n  or %s", path+backupSuffix, path, removal)
}
