package transaction

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/erdb/erdb/internal/kv"
)

// ErrExists refuses to write a store over another.
var ErrExists = errors.New("a store is there already; name a new or empty folder")

// Backup copies the view into a new store in dir, which must be missing or
// empty. The folder becomes a store only when the copy is whole and durable.
func (v *View) Backup(ctx context.Context, dir string) error {
	return v.backup(ctx, dir, v.instance.folder)
}

// backup writes to the file system of source, the folder that v came from.
func (v *View) backup(ctx context.Context, dir string, source folder) error {
	to, err := newStore(dir, Options{FS: source.disk.FS, PageSize: v.Pages.PageSize(), NoCache: true})
	if err != nil {
		return err
	}
	// The copy keeps the format, so that the version which wrote it can restore it.
	r, err := source.readRoot(true)
	if err != nil {
		return err
	}
	to.root.format = r.format
	return to.build(source, v.Commit, func(empty *View) (*View, error) { return v.forkInto(ctx, empty) })
}

// build creates, fills and closes a store that is derived from the one in
// source. It leaves no data behind if it fails.
func (s *Store) build(source folder, floor uint64, fill func(*View) (*View, error)) error {
	f := s.folder
	if source.contains(f.dir) {
		return fmt.Errorf("%s is the store's own folder, or inside it; name another", f.dir)
	}
	if r, err := f.survey(); errors.Is(err, ErrNotStore) {
		return fmt.Errorf("%s is not empty; name a new or empty folder", f.dir)
	} else if r.generation != 0 {
		return fmt.Errorf("%s: %w", f.dir, ErrExists)
	}
	r, lock, err := f.claim(false, false)
	if err != nil {
		return err
	}
	if r.generation != 0 {
		return errors.Join(fmt.Errorf("%s: %w", f.dir, ErrExists), lock.Close())
	}
	v, err := s.create(f, root{format: s.root.format, generation: 1, floor: floor}, fill)
	if err == nil {
		v.Release()
	} else if r, surveyErr := f.survey(); surveyErr == nil && r.generation == 0 {
		err = errors.Join(err, f.sweep(0))
	}
	return errors.Join(err, lock.Close())
}

// Backup copies the store in dir into a new one in to. If another process has
// the store open, it copies a recent commit while that process goes on writing.
func Backup(ctx context.Context, dir, to string, o Options) (err error) {
	o.ReadOnly = true
	s, err := Open(dir, o)
	if errors.Is(err, ErrLocked) {
		return backupLive(ctx, dir, to, o)
	}
	if err != nil {
		return err
	}
	return errors.Join(s.current.Backup(ctx, to), s.Close())
}

const (
	retryDelay      = 10 * time.Millisecond
	captureAttempts = 200
)

// backupLive holds the pin, which stops the writer from reusing pages, and
// copies from a capture of the files.
func backupLive(ctx context.Context, dir, to string, o Options) error {
	s, err := newStore(dir, o)
	if err != nil {
		return err
	}
	var v *View
	var release func() error
	for range captureAttempts {
		if v, release, err = s.capture(); err == nil {
			return errors.Join(v.backup(ctx, to, s.folder), release())
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

func (s *Store) capture() (v *View, release func() error, err error) {
	pin, err := s.folder.disk.lock(s.folder.path(pinName), true)
	if err != nil {
		return nil, nil, err
	}
	r, err := s.folder.survey()
	if err != nil {
		return nil, nil, errors.Join(err, pin.Close())
	}
	files, err := kv.CaptureFolder(s.folder.disk, s.folder.generationPath(r.generation))
	if err != nil {
		return nil, nil, errors.Join(err, pin.Close())
	}
	if v, err = s.openFiles(folder{disk: &disk{FS: files}}, kv.CaptureDir, r, openToRead); err != nil {
		return nil, nil, errors.Join(err, files.Close(), pin.Close())
	}
	return v, func() error {
		v.Release()
		return errors.Join(files.Close(), pin.Close())
	}, nil
}

// pinned says whether a backup in another process may be reading old pages.
func (f folder) pinned() bool {
	if _, err := f.disk.Stat(f.path(pinName)); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	pin, err := f.disk.lock(f.path(pinName), false)
	return err != nil || pin.Close() != nil
}

// removeInaccessiblePin removes a pin that belongs to another user. The writer
// cannot test its lock, and would never reuse a page.
func (f folder) removeInaccessiblePin() {
	pin, err := f.disk.Open(f.path(pinName))
	if err == nil {
		_ = pin.Close() // read only
	} else if errors.Is(err, fs.ErrPermission) {
		_ = f.disk.Remove(f.path(pinName)) // if it stays, pinned remains conservative
	}
}
