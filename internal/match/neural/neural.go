// Package neural is a small two-layer network over sparse inputs, and its
// trainer. It is built to answer in about a tenth of a microsecond.
package neural

import "github.com/erdb/erdb/internal/codec"

// Width is the number of units in each hidden layer.
const Width = 32

// Heads is the number of outputs, which share the hidden layers.
const Heads = 2

// Input is one input that is not zero.
type Input struct {
	Index uint32
	Value float32
}

// Net is a network. Its outputs are log odds, and all zero in a new one.
type Net struct {
	// rows holds the second layer, the two biases, the heads and then the first layer.
	rows []row
}

const (
	firstBias = Width + iota
	secondBias
	firstHead
	firstInput = firstHead + Heads
)

// New returns a network with this many inputs.
func New(inputs int) *Net { return &Net{rows: make([]row, firstInput+inputs)} }

// Scratch holds the activations of one evaluation.
type Scratch struct{ first, second row }

// Eval returns one output. Every input's index must be within the network.
func (n *Net) Eval(s *Scratch, inputs []Input, head int) float32 {
	s.first, s.second = n.rows[firstBias], n.rows[secondBias]
	gather(&s.first, n.rows[firstInput:], inputs)
	gate(&s.first, &s.first)
	gatherAll(&s.second, (*layer)(n.rows), &s.first)
	gate(&s.second, &s.second)
	return n.Output(s, head)
}

// Output returns any output of the evaluation that s last held.
func (n *Net) Output(s *Scratch, head int) float32 {
	var a, b, c, d float32
	for i, w, x := 0, &n.rows[firstHead+head], &s.second; i < Width; i += 4 {
		a, b = a+float32(w[i]*x[i]), b+float32(w[i+1]*x[i+1])
		c, d = c+float32(w[i+2]*x[i+2]), d+float32(w[i+3]*x[i+3])
	}
	return a + b + (c + d)
}

// Append appends the weights.
func (n *Net) Append(dst []byte) []byte {
	for i := range n.rows {
		for _, w := range &n.rows[i] {
			dst = codec.AppendFloat32(dst, w)
		}
	}
	return dst
}

// Decode reads what Append wrote for a network of the same size.
func (n *Net) Decode(d *codec.Decoder) {
	for i := range n.rows {
		for j := range Width {
			n.rows[i][j] = d.Float32()
		}
	}
}
