//go:build unix

package table

import (
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const benchRows = 1_000_000

var benchFiles = []string{"csv", "csv.gz", "jsonl", "json", "parquet", "xlsx"}

// people returns rows of about 85 bytes, which writePeople repeats.
func people() grid {
	rows := make(grid, 50_000)
	for i := range rows {
		n := i * 7919
		rows[i] = []string{
			"", fmt.Sprint("ann", n%500), fmt.Sprint("lee", n%9001), fmt.Sprintf("19%02d-0%d-1%d", n%100, 1+n%9, n%7),
			fmt.Sprint(n%97, " mill lane"), fmt.Sprint("ayr", n%801), fmt.Sprintf("%05d", n%99991), strconv.Itoa(2e9 + n/3), fmt.Sprint("al", i, "@mail.test"),
		}
	}
	return rows
}

func writePeople(b *testing.B, out io.Writer, name string, rows grid) {
	o, err := OutputOptions(name)
	require.NoError(b, err)
	w, err := NewWriter(out, Strings("id", "first", "last", "dob", "street", "city", "zip", "phone", "email"), o)
	require.NoError(b, err)
	for i := range benchRows {
		row := rows[i%len(rows)]
		row[0] = strconv.Itoa(i)
		if err := w.Write(row); err != nil {
			b.Fatal(err)
		}
	}
	require.NoError(b, w.Close())
}

// BenchmarkRead opens a million rows and reads them once.
func BenchmarkRead(b *testing.B) {
	for _, extension := range benchFiles {
		b.Run(extension, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "people."+extension)
			f, err := Create(path)
			require.NoError(b, err)
			writePeople(b, f, path, people())
			require.NoError(b, f.Commit())
			measure(b, func() {
				table, err := Open(b.Context(), path, Options{})
				require.NoError(b, err)
				rows := 0
				for _, err := range table.Rows() {
					if err != nil {
						b.Fatal(err)
					}
					rows++
				}
				require.Equal(b, benchRows, rows)
				require.NoError(b, table.Close())
			})
		})
	}
}

// BenchmarkWrite writes a million rows.
func BenchmarkWrite(b *testing.B) {
	rows := people()
	for _, extension := range benchFiles {
		b.Run(extension, func(b *testing.B) {
			measure(b, func() { writePeople(b, io.Discard, "people."+extension, rows) })
		})
	}
}

// measure reports CPU time too, which other load on the machine barely moves.
func measure(b *testing.B, run func()) {
	b.ReportAllocs()
	start := cpuTime(b)
	for b.Loop() {
		run()
	}
	b.ReportMetric((cpuTime(b)-start).Seconds()/float64(b.N), "cpu-s/op")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
