//go:build !amd64

package neural

func gather(sum *row, rows []row, inputs []Input)     { gatherPortable(sum, rows, inputs) }
func scatter(delta *row, rows []row, inputs []Input)  { scatterPortable(delta, rows, inputs) }
func gatherAll(sum *row, rows *layer, values *row)    { gatherAllPortable(sum, rows, values) }
func scatterAll(delta *row, rows *layer, values *row) { scatterAllPortable(delta, rows, values) }
func gate(values, by *row)                            { gatePortable(values, by) }
