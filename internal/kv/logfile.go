package kv

import "github.com/cockroachdb/pebble/v2/vfs"

const (
	// PaddingBytes is the most that a log is longer than its commits.
	PaddingBytes = 256 << 10
	// A log is padded once it has had padAfter syncs, so a short session's stays small.
	padAfter = 4
)

var padding [PaddingBytes]byte

// paddedLog keeps zeros written ahead of a log's end, which Pebble reads as the
// end. A sync that grows a file must also commit the file system's journal, and
// takes nearly twice as long.
type paddedLog struct {
	vfs.File
	counters             *Counters
	synced, written, end int64
	syncs                int
}

func (l *paddedLog) Write(p []byte) (int, error) {
	n, err := l.File.Write(p)
	l.written += int64(max(n, 0))
	return n, err
}

func (l *paddedLog) SyncData() error {
	commit := l.written - l.synced
	l.synced = l.written
	if l.syncs++; l.syncs > padAfter && l.written > l.end && commit < PaddingBytes/8 {
		n, _ := l.WriteAt(padding[:min(l.written, PaddingBytes)], l.written) // the log is whole without it
		l.counters.BytesWritten.Add(uint64(max(n, 0)))
		l.end = l.written + int64(n)
	}
	return l.File.SyncData()
}

// padded wraps f if it is a log. A reused one starts with its old length.
func (g *guard) padded(name string, f vfs.File) (vfs.File, error) {
	if g.noSync || len(logFile.among([]string{g.PathBase(name)})) == 0 {
		return f, nil
	}
	info, err := f.Stat()
	if err != nil {
		return f, err
	}
	return &paddedLog{File: f, counters: g.counters, end: info.Size()}, nil
}
