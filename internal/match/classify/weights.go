package classify

import (
	_ "embed" // The weights are a file.
	"encoding/binary"
	"sync"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/match/neural"
)

// Weights are the trained part of the measure, the same for every table. The
// networks differ only in their seeds. They agree on what the training tables
// show and differ beyond it, so their mean errs less on other tables.
type Weights struct{ Networks []*neural.Net }

// clearMargin is the natural log odds at which the first network decides alone.
const clearMargin = 7

// Margin returns the natural log odds that the features give, for HeadDirect or HeadIndirect.
func (w *Weights) Margin(s *neural.Scratch, features []neural.Input, head int) (margin float32) {
	for i, n := range w.Networks {
		if margin += n.Eval(s, features, head); i == 0 && (margin > clearMargin || margin < -clearMargin) {
			return margin
		}
	}
	return margin / float32(max(len(w.Networks), 1))
}

// Bytes encodes the weights.
func (w *Weights) Bytes() []byte {
	encoded := binary.AppendUvarint(nil, uint64(len(w.Networks)))
	for _, n := range w.Networks {
		encoded = n.Append(encoded)
	}
	return encoded
}

// ParseWeights decodes what Bytes wrote for the same features.
func ParseWeights(encoded []byte) (*Weights, error) {
	w, d := new(Weights), codec.NewDecoder(encoded)
	featureCount, _ := CountFeatures()
	for count := d.Count(); count > 0 && d.Err() == nil; count-- {
		n := neural.New(featureCount)
		n.Decode(d)
		w.Networks = append(w.Networks, n)
	}
	return w, d.Finish()
}

// ShippedBytes is the output of "erbench train".
//
//go:embed weights.bin
var ShippedBytes []byte

// ShippedWeights returns ShippedBytes, decoded.
var ShippedWeights = sync.OnceValues(func() (*Weights, error) { return ParseWeights(ShippedBytes) })
