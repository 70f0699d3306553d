package service

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"paddock/engine/paths"
	"paddock/engine/scratch"
	"paddock/engine/transcripts"
)

// retentionInterval needs a clock, since sessions grow old with no change on disk.
const retentionInterval = time.Hour

// Faults reports what goes wrong in work that no client waits for. One that nobody reads is dropped.
func (s *Service) Faults() <-chan error { return s.faults }

func (s *Service) fault(err error) {
	select {
	case s.faults <- err:
	default:
	}
}

// retain applies Paddock's own retention rules now and at each tick. A lasting fault is reported once.
func retain(ctx context.Context, dirs paths.Dirs, ticks <-chan time.Time, faults chan<- error) {
	for reported := ""; ; {
		report, err := transcripts.ApplyRetention(ctx, dirs)
		_, recycleErr := scratch.RecycleIdle(dirs)
		err = cmp.Or(err, recycleErr)
		if report.Bytes > 0 {
			debug.FreeOSMemory()
		}
		if err == nil {
			reported = ""
		} else if err.Error() != reported && ctx.Err() == nil {
			reported = err.Error()
			select {
			case faults <- fmt.Errorf("cannot apply your retention rules: %w", err):
			default:
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
