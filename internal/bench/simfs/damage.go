package simfs

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
)

// Damage is one harm done to one file.
type Damage struct {
	Path   string
	Kind   string // "remove", "truncate" or "flip"
	Offset int
}

func (d Damage) String() string { return fmt.Sprintf("%s %s at %d", d.Kind, d.Path, d.Offset) }

// Apply returns a file system that holds the files with this damage.
func (d Damage) Apply(files map[string][]byte) (*FS, error) {
	files = maps.Clone(files)
	switch content := slices.Clone(files[d.Path]); d.Kind {
	case "remove":
		delete(files, d.Path)
	case "truncate":
		files[d.Path] = content[:d.Offset]
	default:
		content[d.Offset] ^= 1 << (d.Offset % 8)
		files[d.Path] = content
	}
	return Load(files)
}

// Damages yields, for each file, its removal, and then a truncation and a
// flipped bit at its first byte, its last byte and so many random others.
func Damages(files map[string][]byte, others int, seed uint64) iter.Seq[Damage] {
	random := rand.New(rand.NewPCG(seed, 3))
	var all []Damage
	for _, name := range slices.Sorted(maps.Keys(files)) {
		all = append(all, Damage{Path: name, Kind: "remove"})
		size := len(files[name])
		if size == 0 {
			continue
		}
		offsets := []int{0, size - 1}
		for range others {
			offsets = append(offsets, random.IntN(size))
		}
		for _, offset := range offsets {
			all = append(all, Damage{name, "truncate", offset}, Damage{name, "flip", offset})
		}
	}
	return slices.Values(all)
}
