package neural

// row is the weights that lead from one unit to a layer, or one value for each unit.
type row = [Width]float32

// layer is the weights between two hidden layers.
type layer = [Width]row

// addScaled adds r times x to sum. The conversion forbids a fused multiply-add,
// which would round differently from one processor to the next.
func addScaled(sum, r *row, x float32) {
	for j, w := range r {
		sum[j] += float32(w * x)
	}
}

// gatherPortable adds each input's row, times its value, to sum.
func gatherPortable(sum *row, rows []row, inputs []Input) {
	for _, in := range inputs {
		addScaled(sum, &rows[in.Index], in.Value)
	}
}

// scatterPortable adds delta, times each input's value, to that input's row.
func scatterPortable(delta *row, rows []row, inputs []Input) {
	for _, in := range inputs {
		addScaled(&rows[in.Index], delta, in.Value)
	}
}

// gatherAllPortable is gatherPortable with a value for every row.
func gatherAllPortable(sum *row, rows *layer, values *row) {
	for i, x := range values {
		addScaled(sum, &rows[i], x)
	}
}

// scatterAllPortable is scatterPortable with a value for every row.
func scatterAllPortable(delta *row, rows *layer, values *row) {
	for i, x := range values {
		addScaled(&rows[i], delta, x)
	}
}

// gatePortable zeroes the values where by is not positive.
func gatePortable(values, by *row) {
	for j, x := range by {
		if !(x > 0) {
			values[j] = 0
		}
	}
}
