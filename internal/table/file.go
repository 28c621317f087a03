package table

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A File is an output that appears whole or not at all. It is written beside
// its destination and renamed by Commit. A device or pipe is written directly.
type File struct {
	file *os.File
	name string // as the user gave it
	path string // the destination, or "" if file is the destination
	done bool
}

// Create starts the file at path. A file that it replaces passes on its
// permissions, and a symbolic link is followed.
func Create(path string) (*File, error) {
	f := &File{name: path}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = f.createBeside(path, 0o666)
	case err != nil:
	case info.IsDir():
		err = errors.New("it is a folder")
	case !info.Mode().IsRegular():
		f.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	default:
		if path, err = filepath.EvalSymlinks(path); err == nil {
			err = f.createBeside(path, info.Mode().Perm())
		}
	}
	if err != nil {
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *File) createBeside(path string, mode fs.FileMode) (err error) {
	f.path = path
	temp := filepath.Join(filepath.Dir(path), ".erdb-"+rand.Text()[:10]+".tmp")
	f.file, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return err
}

func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", f.name, err)
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, f.explain(err)
}

// Commit makes the file durable and puts it in place.
func (f *File) Commit() error {
	if f.path == "" {
		f.done = true
		return f.explain(f.file.Close())
	}
	defer f.Discard()
	err := f.file.Sync()
	if err == nil {
		err = f.file.Close()
	}
	if err == nil {
		err = os.Rename(f.file.Name(), f.path)
	}
	f.done = err == nil
	return f.explain(err)
}

// Discard removes what was written. After Commit it does nothing.
func (f *File) Discard() {
	if f.done {
		return
	}
	f.done = true
	// The failure that led here is the one to report.
	_ = f.file.Close()
	if f.path != "" {
		_ = os.Remove(f.file.Name())
	}
}
