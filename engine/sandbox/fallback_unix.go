//go:build unix

package sandbox

import (
	"context"
	"fmt"
	"os"
	"time"

	"paddock/engine/sandbox/internal/plan"
)

// hiddenFileInterval is how long a hidden file that the host replaces can stay readable without the broker.
const hiddenFileInterval = 10 * time.Millisecond

// needsReview reports whether only mounts protect paths, so that a command can create a protected file.
func (i *instance) needsReview() bool { return !i.plan.UsesBroker && !i.plan.PathBased }

// reportUnreviewed passes report each protected file that has appeared since the last call. It changes no file.
func (i *instance) reportUnreviewed(report func(path string)) {
	if i.snapshot == nil || report == nil {
		return
	}
	earlier := i.snapshot
	i.snapshot = i.plan.TakeSnapshot()
	for _, path := range i.snapshot.ListChanges(earlier) {
		report(path)
	}
}

// watchHiddenFiles ends the sandbox if the host replaces a file that only a mount hides. It returns at once.
func (i *instance) watchHiddenFiles() (stop func()) {
	regions := i.plan.ListMountHiddenRegions()
	if len(regions) == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		ticker := time.NewTicker(hiddenFileInterval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			if err := checkHiddenFiles(regions); err != nil {
				i.breach.Store(&err)
				i.process.Terminate()
				return
			}
			<-ticker.C
		}
	}()
	return cancel
}

func checkHiddenFiles(regions []*plan.Region) error {
	for _, region := range regions {
		if info, err := os.Lstat(region.Path); err == nil && !os.SameFile(info, region.Info) {
			return fmt.Errorf("%s was replaced from outside, which uncovers it on this system\n  start the command again to hide the new file", region.Path)
		}
	}
	return nil
}
