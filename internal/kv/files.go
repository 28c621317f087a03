package kv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/erdb/erdb/internal/base/par"
)

const (
	tableSuffix    = ".sst"
	manifestMarker = "marker.manifest"
	formatMarker   = "marker.format-version"
)

// fileKind is how Pebble names one kind of file, around its number.
type fileKind struct{ prefix, suffix string }

var (
	sstableFile  = fileKind{suffix: tableSuffix}
	ingestFile   = fileKind{suffix: ingestSuffix}
	logFile      = fileKind{suffix: ".log"}
	manifestFile = fileKind{prefix: "MANIFEST-"}
)

type numberedFile struct {
	name   string
	number uint64
}

func (k fileKind) name(number uint64) string {
	return fmt.Sprintf("%s%06d%s", k.prefix, number, k.suffix)
}

// among picks the files of this kind, oldest first.
func (k fileKind) among(names []string) (files []numberedFile) {
	for _, name := range names {
		n, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(name, k.prefix), k.suffix), 10, 64)
		if err == nil && name == k.name(n) {
			files = append(files, numberedFile{name, n})
		}
	}
	slices.SortFunc(files, func(a, b numberedFile) int { return cmp.Compare(a.number, b.number) })
	return files
}

// lostTable finds an sstable's number in the error of Pebble's consistency check.
var lostTable = regexp.MustCompile(`\bL\d: (\d+): `)

// diagnose names the file that is most likely to have made opening dir fail.
func diagnose(fsys vfs.FS, dir string, err error) error {
	names, _ := fsys.List(dir) // without them, the folder is named
	has := func(prefix string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	missing := errors.New("the file is missing")
	name := ""
	switch table := lostTable.FindStringSubmatch(err.Error()); {
	case names == nil:
	case !has(formatMarker):
		name, err = formatMarker, missing
	case !has(manifestMarker):
		name, err = manifestMarker, missing
	case table != nil:
		// A MANIFEST that has lost its end names files that are rightly gone.
		if name = table[1] + tableSuffix; !has(name) {
			err = errors.New("the file is missing, or the MANIFEST has lost its end")
		}
	case strings.Contains(strings.ToUpper(err.Error()), "MANIFEST") || !strings.Contains(err.Error(), "WAL"):
		name = "MANIFEST"
	}
	return corruptionIn(fsys.PathJoin(dir, name), err)
}

// SyncFolder makes the names in dir durable.
func SyncFolder(fsys vfs.FS, dir string) error {
	f, err := fsys.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// WriteFile creates a file with the given content and syncs it.
func WriteFile(fsys vfs.FS, name string, content []byte) error {
	f, err := fsys.Create(name, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if _, err = f.Write(content); err == nil {
		err = f.SyncData()
	}
	return errors.Join(err, f.Close())
}

func syncFile(fsys vfs.FS, name string) error {
	f, err := fsys.OpenReadWrite(name, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func readFile(fsys vfs.FS, name string) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	b, err := io.ReadAll(f)
	return b, errors.Join(err, f.Close())
}

// openTable opens an sstable outside any DB, so that nothing comes from a cache.
func openTable(ctx context.Context, fsys vfs.FS, name string) (*sstable.Reader, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	readable, err := sstable.NewSimpleReadable(f)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	options := &pebble.Options{}
	options.EnsureDefaults()
	var r *sstable.Reader
	err = par.Guard(func() (err error) {
		r, err = sstable.NewReader(ctx, readable, options.MakeReaderOptions())
		return err
	})
	if err != nil {
		return nil, errors.Join(err, readable.Close())
	}
	return r, nil
}

// CheckFiles verifies the checksum of every block of every sstable. It passes
// each file's outcome to report, which ends the check by returning an error.
func (db *DB) CheckFiles(ctx context.Context, report func(error) error) error {
	for _, table := range db.sstables() {
		if err := ctx.Err(); err != nil {
			return err
		}
		name := db.guard.PathJoin(db.dir, sstableFile.name(uint64(table.BackingSSTNum)))
		r, err := openTable(ctx, db.guard, name)
		if err == nil {
			err = errors.Join(par.Guard(r.ValidateBlockChecksums), r.Close())
		}
		if errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(db.sstables(), func(t pebble.SSTableInfo) bool {
			return t.BackingSSTNum == table.BackingSSTNum
		}) {
			continue // a compaction has replaced it
		}
		if err := report(db.readErrorIn(name, err)); err != nil {
			return err
		}
	}
	return nil
}
