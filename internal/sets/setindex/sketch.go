package setindex

import (
	"encoding/binary"

	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/store/column"
)

// sketch is a leader's size and XOR signature, which rule out nearly every false
// candidate without reading its set. Other records have the zero sketch.
type sketch struct {
	bits [2]uint64
	size uint32
}

func sketchOf(tokens []uint32) sketch {
	s := sketch{size: uint32(len(tokens))}
	setsim.WideSignature(s.bits[:], tokens)
	return s
}

// overlapBound is the most that two sets can share.
func (s *sketch) overlapBound(other *sketch) int {
	n, m := int(s.size), int(other.size)
	return min(n, m, setsim.WideOverlapBound(s.bits[:], other.bits[:], n, m))
}

var sketchFormat = column.Format[sketch]{
	Table: kv.Sketches,
	Width: 20,
	Append: func(b []byte, s sketch) []byte {
		b = binary.LittleEndian.AppendUint32(b, s.size)
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, s.bits[0]), s.bits[1])
	},
	Read: func(b []byte) sketch {
		return sketch{size: binary.LittleEndian.Uint32(b), bits: [2]uint64{binary.LittleEndian.Uint64(b[4:]), binary.LittleEndian.Uint64(b[12:])}}
	},
}
