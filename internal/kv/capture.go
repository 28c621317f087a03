package kv

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Capture is a read-only picture of a folder that another process is writing.
// The logs and the MANIFEST are copied to memory. Every other file is held
// open, which keeps it readable after its owner removes it.
type Capture struct {
	*vfs.MemFS
	held map[string]vfs.File
}

var errMoved = errors.New("the store changed while its files were being opened")

// CaptureFolder makes one attempt at a picture of dir. Pebble removes or reuses
// a file only after a MANIFEST edit, so the picture is sound if the MANIFEST
// stood still while it was taken.
func CaptureFolder(fsys vfs.FS, dir string) (*Capture, error) {
	before, err := manifestState(fsys, dir)
	if err != nil {
		return nil, err
	}
	c := &Capture{MemFS: vfs.NewMem(), held: map[string]vfs.File{}}
	if err = c.take(fsys, dir); err == nil {
		var after map[string]int64
		if after, err = manifestState(fsys, dir); err == nil && !maps.Equal(before, after) {
			err = errMoved
		}
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func isManifestState(name string) bool {
	return strings.HasPrefix(name, manifestFile.prefix) || strings.HasPrefix(name, "marker.")
}

// manifestState gives the sizes of the MANIFEST files and their markers.
func manifestState(fsys vfs.FS, dir string) (map[string]int64, error) {
	names, err := fsys.List(dir)
	sizes := map[string]int64{}
	for _, name := range names {
		if isManifestState(name) {
			info, err := fsys.Stat(fsys.PathJoin(dir, name))
			if err != nil {
				return nil, err
			}
			sizes[name] = info.Size()
		}
	}
	return sizes, err
}

// CaptureDir is the folder's name inside a Capture.
const CaptureDir = "captured"

func (c *Capture) take(fsys vfs.FS, dir string) error {
	names, err := fsys.List(dir)
	if err = errors.Join(err, c.MkdirAll(CaptureDir, 0o700)); err != nil {
		return err
	}
	for _, name := range names {
		var content []byte
		from, to := fsys.PathJoin(dir, name), c.PathJoin(CaptureDir, name)
		switch {
		case strings.HasSuffix(name, ingestSuffix), strings.HasPrefix(name, obsoleteListName):
			continue
		case isManifestState(name), strings.HasSuffix(name, logFile.suffix):
			content, err = readFile(fsys, from)
		default:
			var f vfs.File
			if f, err = fsys.Open(from); err == nil {
				c.held[to] = f
			}
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errMoved, err)
		}
		if err := WriteFile(c.MemFS, to, content); err != nil {
			return err
		}
	}
	return nil
}

// Open opens a file of the picture.
func (c *Capture) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	if f, ok := c.held[name]; ok {
		return heldFile{f}, nil
	}
	return c.MemFS.Open(name, opts...)
}

// Stat describes a file of the picture.
func (c *Capture) Stat(name string) (vfs.FileInfo, error) {
	if f, ok := c.held[name]; ok {
		return f.Stat()
	}
	return c.MemFS.Stat(name)
}

// Close lets go of the files.
func (c *Capture) Close() (err error) {
	for _, f := range c.held {
		err = errors.Join(err, f.Close())
	}
	return err
}

// heldFile is shared by all who open it, and read only through ReadAt.
type heldFile struct{ vfs.File }

func (heldFile) Close() error { return nil }
