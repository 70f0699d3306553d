// Package bench times Paddock beside its floor and its peers. The contenders
// take turns, because only ratios from one run mean anything on a shared machine.
package bench

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"text/tabwriter"
	"time"
)

// contender measures one round of the work, in the comparison's unit.
type contender struct {
	name    string
	measure func() float64
}

// compare returns and prints each contender's median, and prints the first one's ratio to each of the others.
func compare(b *testing.B, work, unit, target string, rounds int, contenders ...contender) (medians []float64) {
	b.Helper()
	samples := make([][]float64, len(contenders))
	for round := range rounds + 1 {
		for i, c := range contenders {
			if value := c.measure(); round > 0 { // the first round warms the caches
				samples[i] = append(samples[i], value)
			}
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s (%s, median of %d; target: %s)\n", work, unit, rounds, target)
	for i, c := range contenders {
		fmt.Fprintf(table, "  %s\t%.1f", c.name, median(samples[i]))
		if i > 0 {
			fmt.Fprintf(table, "\t%s is %.2fx this", contenders[0].name, median(samples[0])/median(samples[i]))
		}
		fmt.Fprintln(table)
		medians = append(medians, median(samples[i]))
	}
	_ = table.Flush()
	b.ReportMetric(0, "ns/op")
	return medians
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// timed is a contender that takes the milliseconds of a whole process, which must succeed.
func timed(b *testing.B, name string, command func() *exec.Cmd) contender {
	return contender{name, func() float64 {
		cmd := command()
		start := time.Now()
		if output, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %v\n%s", cmd.Args, err, output)
		}
		return milliseconds(time.Since(start))
	}}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
