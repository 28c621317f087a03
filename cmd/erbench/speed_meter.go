package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// speedResult is one case at one size. Times are in seconds, by the wall clock.
type speedResult struct {
	Case    string `json:"case"`
	Records int    `json:"records"`
	// Items counts the records or queries handled in Seconds.
	Items     int     `json:"items"`
	Seconds   float64 `json:"seconds"`
	PerSecond float64 `json:"items_per_second"`
	// Median, P95 and Max are of one call, in a case that makes several.
	Median float64 `json:"median_seconds,omitempty"`
	P95    float64 `json:"p95_seconds,omitempty"`
	Max    float64 `json:"max_seconds,omitempty"`
	// PeakBytes is the most memory that the process had resident. Only Linux tells.
	PeakBytes  int64   `json:"peak_bytes,omitempty"`
	DiskBytes  int64   `json:"disk_bytes,omitempty"`
	InputBytes int64   `json:"input_bytes,omitempty"`
	F1         float64 `json:"f1,omitempty"`
	// Ratio is the time for each item, over that of the case Against.
	Ratio   float64 `json:"ratio,omitempty"`
	Against string  `json:"against,omitempty"`
	Note    string  `json:"note,omitempty"`
}

// A meter times the part of a case that counts.
type meter struct{ speedResult }

// once times one piece of work on some items.
func (m *meter) once(items int, work func() error) error {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // Resets the peak, where there is one to read.
	start := time.Now()
	err := work()
	m.Seconds = time.Since(start).Seconds()
	m.setItems(items)
	m.PeakBytes = peakBytes(os.Getpid())
	return err
}

func (m *meter) setItems(n int) {
	m.Items, m.PerSecond = n, float64(n)/max(m.Seconds, 1e-9)
}

// each times calls of one item, one after another.
func (m *meter) each(calls int, call func(i int) error) error { return m.spread(1, calls, call) }

// spread times calls of one item, dealt out among clients that run at once.
func (m *meter) spread(clients, calls int, call func(i int) error) error {
	took := make([]time.Duration, calls)
	err := m.once(calls, func() error {
		var group errgroup.Group
		for client := range clients {
			group.Go(func() error {
				for i := client; i < calls; i += clients {
					start := time.Now()
					if err := call(i); err != nil {
						return err
					}
					took[i] = time.Since(start)
				}
				return nil
			})
		}
		return group.Wait()
	})
	m.setLatencies(took)
	return err
}

func (m *meter) setLatencies(took []time.Duration) {
	if n := len(took); n > 1 {
		slices.Sort(took)
		m.Median, m.P95, m.Max = took[n/2].Seconds(), took[n*95/100].Seconds(), took[n-1].Seconds()
	}
}

// peakBytes is a process's peak resident memory, or 0 if the system does not tell.
// The figure in a child's resource usage would not do: it includes its parent's.
func peakBytes(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	_, _ = fmt.Sscan(line, &kib)
	return kib << 10
}

// diskBytes is the size of a file, or of all the files in a folder.
func diskBytes(path string) (total int64, err error) {
	err = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}
