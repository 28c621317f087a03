package neural

import "golang.org/x/sys/cpu"

var hasAVX = cpu.X86.HasAVX

//go:noescape
func gatherAVX(sum *row, rows []row, inputs []Input)

//go:noescape
func scatterAVX(delta *row, rows []row, inputs []Input)

//go:noescape
func gatherAllAVX(sum *row, rows *layer, values *row)

//go:noescape
func scatterAllAVX(delta *row, rows *layer, values *row)

//go:noescape
func gateAVX(values, by *row)

func gather(sum *row, rows []row, inputs []Input) {
	if hasAVX {
		gatherAVX(sum, rows, inputs)
	} else {
		gatherPortable(sum, rows, inputs)
	}
}

func scatter(delta *row, rows []row, inputs []Input) {
	if hasAVX {
		scatterAVX(delta, rows, inputs)
	} else {
		scatterPortable(delta, rows, inputs)
	}
}

func gatherAll(sum *row, rows *layer, values *row) {
	if hasAVX {
		gatherAllAVX(sum, rows, values)
	} else {
		gatherAllPortable(sum, rows, values)
	}
}

func scatterAll(delta *row, rows *layer, values *row) {
	if hasAVX {
		scatterAllAVX(delta, rows, values)
	} else {
		scatterAllPortable(delta, rows, values)
	}
}

func gate(values, by *row) {
	if hasAVX {
		gateAVX(values, by)
	} else {
		gatePortable(values, by)
	}
}
