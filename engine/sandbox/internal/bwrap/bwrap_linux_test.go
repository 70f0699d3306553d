package bwrap

import (
	"testing"

	"paddock/app/e2e/testbed"
)

func TestEachKnownObstacleGetsItsRemediation(t *testing.T) {
	for _, c := range [][3]string{
		{"kernel/osrelease", "4.4.0-19041-Microsoft", "wsl --set-version"},
		{"kernel/apparmor_restrict_unprivileged_userns", "1", "bwrap-userns-restrict"},
		{"kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"},
		{"", "", "paddock doctor"},
	} {
		err := explainFailure("bwrap: setting up uid map: Permission denied", func(name string) string { return map[string]string{c[0]: c[1]}[name] })
		testbed.Contains(t, err.Error(), "setting up uid map", c[2])
	}
}
