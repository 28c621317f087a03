package neural

import (
	"math"
	"math/rand/v2"

	"github.com/erdb/erdb/internal/match/scalar"
)

// Example is one case to learn from.
type Example struct {
	Inputs []Input
	Weight float32
	// Oversampling multiplies how often the example is drawn and divides its
	// gradient, which lowers the variance when it is large for the hard examples.
	Oversampling float32
	Head         uint8
	Truth        bool
}

// Schedule says how long and how hard to train.
type Schedule struct {
	Steps int     // batches
	Rate  float64 // Adam's step size at the start; it falls to zero
	Decay float64 // pull of every weight towards zero, relative to Rate
	// Blur is the most that is added to an input or taken from it, at random.
	Blur float32
	// The first ConstantInputs inputs get ConstantBlur instead. They are the same in
	// all examples from one table, and would otherwise identify it.
	ConstantInputs int
	ConstantBlur   float32
	// Drop is the chance that an input is left out of an example. With Blur, it
	// keeps the network from resting on what only the training tables show.
	Drop float64
	Seed uint64
}

const batch = 256

// Train returns a network fitted to the examples by logistic loss. It draws
// examples in proportion to their weights, and is a pure function of its arguments.
func Train(inputs int, examples []Example, s Schedule) *Net {
	random := rand.New(rand.NewPCG(s.Seed, 1))
	n := New(inputs)
	if len(examples) == 0 {
		return n
	}
	for i := range n.rows {
		spread := 0.15
		if i >= firstInput { // an input that training seldom shows should do little
			spread = 0.04
		}
		for j := range Width {
			n.rows[i][j] = float32(random.NormFloat64() * spread)
		}
	}
	t := trainer{net: n, gradient: New(inputs), Schedule: s, noise: s.Seed}
	optimiser := adam{mean: New(inputs), square: New(inputs)}
	var epoch []int32
	for step := range s.Steps {
		for len(epoch) < batch {
			epoch = append(epoch, drawEpoch(examples, random)...)
		}
		t.learn(examples, epoch[:batch])
		epoch = epoch[batch:]
		warm := min(1, float64(step+1)/200)
		optimiser.step(n, t.gradient, s.Rate*warm*(1-float64(step)/float64(s.Steps)), s.Decay)
	}
	return n
}

type trainer struct {
	Schedule
	net, gradient *Net
	backwards     layer // the second layer, transposed
	scratch       Scratch
	drawn         [batch]Example
	inputs        []Input
	noise         uint64
}

// learn adds the gradient of one batch. The examples are copied first, so that
// their cache misses overlap.
func (t *trainer) learn(examples []Example, indexes []int32) {
	for i := range Width {
		for j, w := range &t.net.rows[i] {
			t.backwards[j][i] = w
		}
	}
	for k, i := range indexes {
		t.drawn[k] = examples[i]
	}
	t.inputs = t.inputs[:0]
	for k := range t.drawn {
		t.inputs = append(t.inputs, t.drawn[k].Inputs...)
	}
	t.addNoise()
	rest := t.inputs
	for k := range t.drawn {
		e := &t.drawn[k]
		e.Inputs, rest = rest[:len(e.Inputs)], rest[len(e.Inputs):]
		t.backward(e)
	}
}

// addNoise applies Blur and Drop to the inputs of a batch.
func (t *trainer) addNoise() {
	drop, noise := uint16(t.Drop*(1<<16)), t.noise
	for i := range t.inputs {
		in := &t.inputs[i]
		noise = noise*6364136223846793005 + 1442695040888963407
		blur := t.Blur
		if int(in.Index) < t.ConstantInputs {
			blur = t.ConstantBlur
		}
		in.Value += float32(blur * float32(int16(noise>>48)) / (1 << 15))
		if uint16(noise>>32) < drop {
			in.Value = 0
		}
	}
	t.noise = noise
}

// drawEpoch returns about as many indexes as there are examples, shuffled, with each
// example appearing in proportion to its weight.
func drawEpoch(examples []Example, random *rand.Rand) []int32 {
	var total float64
	for i := range examples {
		total += float64(examples[i].Weight * examples[i].Oversampling)
	}
	epoch, remainder := make([]int32, 0, len(examples)+1), random.Float64()
	for i := range examples {
		for remainder += float64(examples[i].Weight*examples[i].Oversampling) * float64(len(examples)) / total; remainder >= 1; remainder-- {
			epoch = append(epoch, int32(i))
		}
	}
	random.Shuffle(len(epoch), func(i, j int) { epoch[i], epoch[j] = epoch[j], epoch[i] })
	return epoch
}

// backward adds one example's gradient.
func (t *trainer) backward(e *Example) {
	n, g, s := t.net, t.gradient, &t.scratch
	residual := scalar.Sigmoid(n.Eval(s, e.Inputs, int(e.Head)))
	if e.Truth {
		residual--
	}
	if max(residual, -residual) < 1e-4 {
		return
	}
	head := []Input{{firstHead + uint32(e.Head), residual / e.Oversampling}}
	scatter(&s.second, g.rows, head)
	var second, first row
	gather(&second, n.rows, head)
	gate(&second, &s.second)
	scatterAll(&second, (*layer)(g.rows), &s.first)
	scatter(&second, g.rows, []Input{{secondBias, 1}})
	gatherAll(&first, &t.backwards, &second)
	gate(&first, &s.first)
	scatter(&first, g.rows[firstInput:], e.Inputs)
	scatter(&first, g.rows, []Input{{firstBias, 1}})
}

type adam struct{ mean, square *Net }

// step applies the gradient and clears it.
func (a adam) step(n, g *Net, rate, decay float64) {
	keep, pace := float32(1-rate*decay), float32(rate)
	for i := range n.rows {
		w, mean, square := &n.rows[i], &a.mean.rows[i], &a.square.rows[i]
		for j, d := range &g.rows[i] {
			// The small constants keep idle weights clear of slow denormal numbers.
			mean[j] += 0.1 * (d + 1e-12 - mean[j])
			square[j] += 0.005 * (d*d + 1e-4 - square[j])
			w[j] = w[j]*keep - pace*mean[j]/float32(math.Sqrt(float64(square[j])))
		}
	}
	clear(g.rows)
}
