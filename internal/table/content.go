package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
)

// Compressed input may expand to the larger of these two.
const (
	minExpandedLimit  = 256 << 20
	maxExpansionRatio = 200
)

var errExpansion = fmt.Errorf("it expands to over %d MiB and over %d times its size, which is the limit for compressed input; unpack it first",
	minExpandedLimit>>20, maxExpansionRatio)

func expandedLimit(size int64) int64 { return max(minExpandedLimit, size*maxExpansionRatio) }

// content is an input's bytes, unpacked and open to random access.
type content struct {
	file interface {
		io.ReaderAt
		io.Closer
	}
	size int64
	head []byte // the first few bytes
}

func (c *content) reader() *io.SectionReader { return io.NewSectionReader(c.file, 0, c.size) }

func (c *content) Close() error { return c.file.Close() }

func openContent(ctx context.Context, path string, stdin io.Reader) (*content, error) {
	c, err := openRaw(ctx, path, stdin)
	if err != nil {
		return nil, withoutPath(err, path)
	}
	if !bytes.HasPrefix(c.head, []byte("\x1f\x8b")) {
		return c, nil
	}
	defer c.Close() //nolint:errcheck // only read
	unpacked, err := gzip.NewReader(c.reader())
	if err != nil {
		return nil, fmt.Errorf("unpacking gzip: %w", err)
	}
	plain, err := spool(ctx, &boundedReader{unpacked, expandedLimit(c.size)})
	if err != nil {
		return nil, fmt.Errorf("unpacking gzip: %w", err)
	}
	return plain, nil
}

// withoutPath drops the path from an error that is about to be given it again.
func withoutPath(err error, path string) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
		return pathErr.Err
	}
	return err
}

func openRaw(ctx context.Context, path string, stdin io.Reader) (*content, error) {
	if path == "-" {
		return spool(ctx, stdin)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() {
		return (&content{file: f, size: info.Size()}).readHead()
	}
	defer f.Close() //nolint:errcheck // only read
	if err != nil {
		return nil, err
	}
	return spool(ctx, f)
}

// readHead completes c, or closes it.
func (c *content) readHead() (*content, error) {
	c.head = make([]byte, min(c.size, int64(len(SQLiteSignature))))
	if _, err := io.ReadFull(c.reader(), c.head); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// spool copies a stream to a temporary file. A read from a pipe or terminal
// cannot be interrupted, so on cancellation the copy is abandoned: it ends at
// its next write.
func spool(ctx context.Context, r io.Reader) (*content, error) {
	f, err := newTempFile()
	if err != nil {
		return nil, err
	}
	c := &content{file: f}
	done := make(chan error, 1)
	go func() {
		var err error
		c.size, err = io.Copy(f, r)
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return c.readHead()
}

// A tempFile is private to its owner and gone once closed. Where the system
// allows, it has no name from the start, so that not even a kill leaves it.
type tempFile struct {
	*os.File
	named bool
}

func newTempFile() (*tempFile, error) {
	f, err := os.CreateTemp("", "erdb-input-")
	if err != nil {
		return nil, fmt.Errorf("making a temporary copy (TMPDIR says where): %w", err)
	}
	return &tempFile{File: f, named: os.Remove(f.Name()) != nil}, nil
}

func (f *tempFile) Close() error {
	err := f.File.Close()
	if f.named {
		err = errors.Join(err, os.Remove(f.Name()))
	}
	return err
}

// boundedReader fails with errExpansion once more than left bytes were read.
type boundedReader struct {
	r    io.Reader
	left int64
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, errExpansion
	}
	return n, err
}
