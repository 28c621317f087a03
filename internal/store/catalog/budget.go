package catalog

// Budget is the memory, in bytes, that an open store may use.
type Budget int64

// BatchBytes is the part of the budget for the records of one batch. About as
// much again goes to the stored records that they are compared with.
func (b Budget) BatchBytes() int64 { return int64(b) / 10 * 3 }

// BatchRecords is how many records of typical size fit in one batch.
func (b Budget) BatchRecords() int {
	const typicalRowBytes = 100
	return int(b.BatchBytes() / EstimateBatchBytes(typicalRowBytes))
}

// EstimateBatchBytes returns the memory that a record takes while its batch is applied.
func EstimateBatchBytes(rowBytes int) int64 { return 350 + 5*int64(rowBytes) }
