package transaction

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
)

// The names in a store's folder.
const (
	rootName         = "ERDB"
	rootDraftName    = "ERDB.new"
	creatingName     = "ERDB.creating" // becomes the root once the first generation is whole
	lockName         = "ERDB.lock"
	pinName          = "ERDB.pin"
	generationPrefix = "erdb-"
	pagesName        = "pages" // in a generation's folder, beside Pebble's files
)

// FormatVersion is the format that this code writes. It reads all earlier ones,
// and a store keeps its format until its first commit.
const FormatVersion = 2

const (
	rootMagic = "erdbroot"
	rootSize  = 28
)

// root is the content of the root file, which makes a folder a store.
type root struct {
	format     uint32 // 0 stands for FormatVersion
	generation uint32 // names the folder that holds the data
	// floor is a commit that the generation is known to hold. Pebble takes a
	// damaged end of its log or MANIFEST for a crash, and would quietly go back.
	floor uint64
}

func (r root) encode() []byte {
	b := binary.LittleEndian.AppendUint32([]byte(rootMagic), cmp.Or(r.format, FormatVersion))
	b = binary.LittleEndian.AppendUint32(b, r.generation)
	b = binary.LittleEndian.AppendUint64(b, r.floor)
	return binary.LittleEndian.AppendUint32(b, rootChecksum(b))
}

func rootChecksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// decodeRoot relies on what every format keeps: the magic and the version
// first, and the checksum last.
func decodeRoot(b []byte) (root, error) {
	d := codec.NewDecoder(b)
	magic, version := d.Take(len(rootMagic)), d.Uint32()
	r := root{format: version, generation: d.Uint32(), floor: d.Uint64()}
	body := len(b) - 4
	switch {
	case string(magic) != rootMagic:
		return root{}, ErrNotStore
	case binary.LittleEndian.Uint32(b[body:]) != rootChecksum(b[:body]):
		return root{}, codec.Corruptf("the checksum does not match")
	case version > FormatVersion:
		return root{}, fmt.Errorf("%w (format %d; this version reads formats up to %d)", ErrNewerFormat, version, FormatVersion)
	case version == 0 || len(b) != rootSize || r.generation == 0:
		return root{}, codec.Corruptf("the fields are impossible")
	}
	return r, nil
}

// folder is the top level of a store.
type folder struct {
	disk *disk
	dir  string
}

func (f folder) path(name string) string { return f.disk.PathJoin(f.dir, name) }

// contains says whether dir is this folder or lies inside it, by any path.
func (f folder) contains(dir string) bool {
	own, _ := os.Stat(f.dir) // nil matches nothing
	for ; ; dir = f.disk.PathDir(dir) {
		if info, err := os.Stat(dir); dir == f.dir || f.disk.real && err == nil && os.SameFile(own, info) {
			return true
		}
		if dir == f.disk.PathDir(dir) {
			return false
		}
	}
}

func (f folder) generationPath(generation uint32) string {
	return f.path(fmt.Sprintf("%s%06d", generationPrefix, generation))
}

func parseGeneration(name string) (uint32, bool) {
	digits, ok := strings.CutPrefix(name, generationPrefix)
	n, err := strconv.ParseUint(digits, 10, 32)
	return uint32(n), ok && err == nil && len(digits) >= 6
}

func isGeneration(name string) bool {
	_, ok := parseGeneration(name)
	return ok
}

// survey reads the root and changes nothing. The root is zero if a store may be
// created here: the folder is missing or empty, or a creation was interrupted.
func (f folder) survey() (root, error) {
	info, err := f.disk.Stat(f.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return root{}, nil
	case err != nil:
		return root{}, err
	case !info.IsDir():
		return root{}, fmt.Errorf("%s is a file: %w", f.dir, ErrNotStore)
	}
	names, err := f.disk.List(f.dir)
	if err != nil {
		return root{}, err
	}
	hasData := slices.ContainsFunc(names, isGeneration)
	if slices.Contains(names, rootName) {
		return f.readRoot(hasData)
	}
	if hasData && !slices.Contains(names, creatingName) {
		return root{}, &codec.CorruptError{File: f.path(rootName), Reason: "the file is missing"}
	}
	for _, name := range names {
		if name != lockName && name != creatingName && name != "lost+found" && !isGeneration(name) {
			return root{}, fmt.Errorf("%s holds other files: %w", f.dir, ErrNotStore)
		}
	}
	return root{}, nil
}

func (f folder) readRoot(hasData bool) (root, error) {
	name := f.path(rootName)
	file, err := f.disk.Open(name)
	if err != nil {
		return root{}, err
	}
	b, err := io.ReadAll(io.LimitReader(file, 4096))
	if err = errors.Join(err, file.Close()); err != nil {
		return root{}, err
	}
	r, err := decodeRoot(b)
	if hasData && errors.Is(err, ErrNotStore) {
		err = codec.Corruptf("the file does not start with %q", rootMagic)
	}
	if damage, ok := errors.AsType[*codec.CorruptError](err); ok {
		damage.File = name
	} else if err != nil {
		err = fmt.Errorf("%s: %w", f.dir, err)
	}
	return r, err
}

// writeDraft writes and syncs a root under another name.
func (f folder) writeDraft(name string, r root) error {
	return kv.WriteFile(f.disk, f.path(name), r.encode())
}

// promote makes a draft the root, atomically and durably.
func (f folder) promote(draft string) error {
	if err := f.disk.Rename(f.path(draft), f.path(rootName)); err != nil {
		return err
	}
	return f.disk.syncFolder(f.dir)
}

func (f folder) replaceRoot(r root) error {
	if err := f.writeDraft(rootDraftName, r); err != nil {
		return err
	}
	return f.promote(rootDraftName)
}

// sweep removes every generation but one.
func (f folder) sweep(keep uint32) error {
	names, err := f.disk.List(f.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if generation, ok := parseGeneration(name); !ok || generation == keep {
			continue
		}
		// The first sync is for a root that a killed process renamed, the second
		// so that erased data does not come back after a power cut.
		if err := f.disk.syncFolder(f.dir); err != nil {
			return err
		}
		if err := f.disk.RemoveAll(f.path(name)); err != nil {
			return err
		}
		if err := f.disk.syncFolder(f.dir); err != nil {
			return err
		}
	}
	return nil
}
