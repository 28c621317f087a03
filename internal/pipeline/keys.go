package pipeline

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/extsort"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/store/record"
)

// keysOutput is the output of the Keys stage.
type keysOutput struct {
	// An item of postings, of ids or of must-match values has a code as its key. Its value is
	// recordNumber<<32, plus the index of the code among the record's.
	postings, ids, values *extsort.Sorter
	signatures            []match.Signature
}

// rowChunk is the input of a chunk: a row for each number, empty if it is not in use.
type rowChunk struct {
	*chunk
	rows []record.Row
}

func (j *job) runKeys() (keysOutput, error) {
	const codeLimit = 1 << featureindex.CodeBits
	j.progress.startStage(Keys, int(j.tx.Next.RecordCount))
	out := keysOutput{
		postings: j.newSorter(codeLimit), ids: j.newSorter(codeLimit), values: j.newSorter(codeLimit),
		signatures: make([]match.Signature, j.endNumber),
	}
	group, ctx := errgroup.WithContext(j.ctx)
	chunks := make(chan rowChunk, 2*par.Workers())
	group.Go(func() error {
		defer close(chunks)
		return par.Guard(func() error { return j.sendChunks(ctx, chunks) })
	})
	group.Go(func() error {
		return par.Ranges(par.Workers(), 1, func(worker, _, _ int) error {
			keyer := chunkKeyer{job: j, out: out, worker: worker}
			for c := range chunks {
				if err := keyer.computeKeys(c); err != nil {
					return err
				}
				j.progress.advance(len(c.rows))
			}
			return nil
		})
	})
	if err := group.Wait(); err != nil {
		return out, err
	}
	return out, cmp.Or(out.postings.Flush(), out.ids.Flush(), out.values.Flush())
}

// sendChunks cuts the stored rows and then the new ones into chunks.
func (j *job) sendChunks(ctx context.Context, chunks chan<- rowChunk) error {
	var (
		current  rowChunk
		rowBytes int
	)
	send := func() error {
		if len(current.rows) == 0 {
			return nil
		}
		current.end = current.first + uint32(len(current.rows))
		if !j.indexOnly {
			j.records.appendChunk(current.chunk)
		}
		select {
		case chunks <- current:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	err := j.scanRows(func(recordNumber uint32, row record.Row) error {
		if current.chunk == nil || recordNumber>>chunkShift != current.first>>chunkShift || rowBytes >= maxChunkBytes {
			if err := send(); err != nil {
				return err
			}
			current, rowBytes = rowChunk{&chunk{first: recordNumber}, make([]record.Row, 0, len(current.rows))}, 0
		}
		for current.first+uint32(len(current.rows)) < recordNumber {
			current.rows = append(current.rows, "")
		}
		current.rows, rowBytes = append(current.rows, row), rowBytes+len(row)
		return nil
	})
	if err != nil {
		return err
	}
	return send()
}

// scanRows visits the stored rows and then the new ones, which it also stores.
func (j *job) scanRows(visit func(recordNumber uint32, row record.Row) error) error {
	for from := uint32(1); ; {
		recordNumbers, rows, err := record.Scan(j.tx.View, from, 1<<chunkShift)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			break
		}
		for i, row := range rows {
			if err := visit(recordNumbers[i], row); err != nil {
				return err
			}
		}
		from = recordNumbers[len(rows)-1] + 1
	}
	if j.newRows.Count == 0 {
		return nil
	}
	var encoded []byte
	run, recordNumber := j.tx.Storage.Write.Run(kv.Records), j.tx.NextRecord()-1
	err := j.newRows.Scan(func(row record.Row) error {
		if recordNumber++; j.storesResult {
			encoded = append(encoded[:0], row...)
			run.Set(uint64(recordNumber), encoded)
		}
		return visit(recordNumber, row)
	})
	if err == nil && j.newRows.Release != nil {
		err = j.newRows.Release()
	}
	return cmp.Or(err, run.Close())
}

// chunkKeyer runs the Keys stage on one worker.
type chunkKeyer struct {
	*job
	out          keysOutput
	worker       int
	words, codes []uint64
}

// computeKeys parses the rows of a chunk, and emits their postings and signatures.
func (k *chunkKeyer) computeKeys(c rowChunk) (err error) {
	w := k.workers[k.worker]
	words := slices.Grow(k.words[:0], len(c.rows)+1)[:len(c.rows)+1]
	for i, row := range c.rows {
		start := len(words)
		if words[i] = uint64(start); row == "" {
			continue
		}
		recordNumber := uint64(c.first) + uint64(i)
		words = w.AppendProfile(appendRow(words, row), row)
		k.codes, k.out.signatures[recordNumber] = w.AppendCodes(k.codes[:0], packedRecord(words[start:]).unpack())
		for codeIndex, code := range k.codes {
			k.out.postings.Add(k.worker, code, recordNumber<<32|uint64(codeIndex), nil)
		}
		k.emitValues(k.worker, recordNumber, row, k.out.values)
		if k.storesResult {
			k.out.ids.Add(k.worker, record.IDCode(row.Key()), recordNumber<<32, nil)
		}
	}
	if words[len(c.rows)], k.words = uint64(len(words)), words; !k.indexOnly {
		c.block, err = k.records.blocks.Put(words)
	}
	return cmp.Or(err, k.out.postings.Err(k.worker), k.out.ids.Err(k.worker), k.out.values.Err(k.worker))
}
