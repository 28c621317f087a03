package setindex

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// The dictionary has a row for each hash code, which lists the number and text
// of the tokens with that code. Numbers are given in order of arrival, and
// within a batch from common to rare, so a higher number is likely a rarer token.

// word is a distinct token of a batch.
type word struct {
	text   []byte
	number uint32 // 0 until it is known
	uses   uint32
}

// dictionaryRow is a row that has gained tokens.
type dictionaryRow struct {
	code  uint64
	value []byte
}

func appendWord(row []byte, number uint32, text []byte) []byte {
	row = binary.AppendUvarint(binary.AppendUvarint(row, uint64(number)), uint64(len(text)))
	return append(row, text...)
}

func eachWord(row []byte, visit func(number uint32, text []byte)) error {
	d := codec.NewDecoder(row)
	for d.Len() > 0 {
		if number, text := d.Uvarint32(), d.Bytes(); number == 0 || len(text) == 0 {
			d.Fail("a dictionary row is malformed")
		} else {
			visit(number, text)
		}
	}
	return d.Err()
}

func (x *Index) code(hash uint64) uint64 {
	return featureindex.Code(hash) >> x.config.dropBits << x.config.dropBits
}

// passage is some records cut into tokens, each distinct one listed once.
type passage struct {
	words []word
	codes []uint64
	uses  []uint32 // the place in words of each token in turn
	ends  []int    // of each record in uses
}

const passageRecords = 4096

func (x *Index) cut(records [][]string) *passage {
	p := &passage{ends: make([]int, 0, len(records))}
	places := map[string]uint32{}
	var text []byte
	splitter := x.config.Tokens.NewSplitter()
	visit := func(t []byte) {
		place, seen := places[string(t)]
		if !seen {
			place = uint32(len(p.words))
			places[string(t)] = place
			text = append(text, t...)
			p.words = append(p.words, word{text: text[len(text)-len(t):]})
			p.codes = append(p.codes, x.code(xxhash.Sum64(t)))
		}
		p.words[place].uses++
		p.uses = append(p.uses, place)
	}
	for _, values := range records {
		for _, value := range values {
			splitter.Each(value, visit)
		}
		p.ends = append(p.ends, len(p.uses))
	}
	return p
}

// number turns records into ascending sets of token numbers. It numbers unseen
// tokens too, and returns the dictionary rows that would record them.
func (r *reader) number(records [][]string) ([][]uint32, []dictionaryRow, error) {
	passages := make([]*passage, (len(records)+passageRecords-1)/passageRecords)
	err := par.Ranges(len(records), passageRecords, func(_, lo, hi int) error {
		passages[lo/passageRecords] = r.cut(records[lo:hi])
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	var words []*word
	var codes []uint64
	for _, p := range passages {
		for i := range p.words {
			words = append(words, &p.words[i])
		}
		codes = append(codes, p.codes...)
	}
	added, err := r.lookUp(words, codes)
	if err != nil {
		return nil, nil, err
	}
	sets := make([][]uint32, len(records))
	return sets, added, par.Ranges(len(records), passageRecords, func(_, lo, _ int) error {
		p := passages[lo/passageRecords]
		for i, place := range p.uses {
			p.uses[i] = p.words[place].number
		}
		start := 0
		for i, end := range p.ends {
			slices.Sort(p.uses[start:end])
			sets[lo+i], start = slices.Clip(slices.Compact(p.uses[start:end])), end
		}
		return nil
	})
}

// lookUp sets the number of each word. The same text may occur more than once.
func (r *reader) lookUp(words []*word, codes []uint64) ([]dictionaryRow, error) {
	groups, err := featureindex.Group(codes)
	if err != nil {
		return nil, err
	}
	stored := make([][]byte, len(groups.Codes)) // kept only for rows that will grow
	err = par.Ranges(len(groups.Codes), readGrain, func(_, lo, hi int) error {
		return r.view.KV.GetMany(kv.Tokens, groups.Codes[lo:hi], func(i int, row []byte) error {
			positions, known := groups.Positions(lo+i), 0
			err := eachWord(row, func(number uint32, text []byte) {
				for _, at := range positions {
					if bytes.Equal(words[at].text, text) {
						words[at].number = number
						known++
					}
				}
			})
			if known < len(positions) {
				stored[lo+i] = bytes.Clone(row)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}

	type unseen struct{ group, first, uses uint32 }
	var fresh []unseen
	for g := range groups.Codes {
		from := len(fresh)
		for _, at := range groups.Positions(g) {
			if w := words[at]; w.number == 0 {
				i := slices.IndexFunc(fresh[from:], func(u unseen) bool { return bytes.Equal(words[u.first].text, w.text) })
				if i < 0 {
					fresh = append(fresh, unseen{group: uint32(g), first: at, uses: w.uses})
				} else {
					fresh[from+i].uses += w.uses
				}
			}
		}
	}
	if uint64(r.state.tokens)+uint64(len(fresh)) > math.MaxUint32 {
		return nil, errors.New("the store has used up its token numbers: rebuild it")
	}
	slices.SortFunc(fresh, func(a, b unseen) int { return cmp.Or(cmp.Compare(b.uses, a.uses), cmp.Compare(a.first, b.first)) })
	grown := make([]bool, len(stored))
	for _, u := range fresh {
		r.state.tokens++
		text := words[u.first].text
		for _, at := range groups.Positions(int(u.group)) {
			if bytes.Equal(words[at].text, text) {
				words[at].number = r.state.tokens
			}
		}
		stored[u.group], grown[u.group] = appendWord(stored[u.group], r.state.tokens, text), true
	}
	added := make([]dictionaryRow, 0, len(fresh))
	for g, row := range stored {
		if grown[g] {
			added = append(added, dictionaryRow{groups.Codes[g], row})
		}
	}
	return added, nil
}

// Purge drops the text of the tokens that no record has. Their numbers are not
// used again. It cannot share a transaction with a Session.
func (x *Index) Purge(tx *transaction.Tx) error {
	r, err := x.open(tx.View)
	if err != nil {
		return err
	}
	used := roaring.New()
	if err := r.scanLeaders(func(row *row) { used.AddMany(row.tokens) }); err != nil {
		return err
	}
	run := tx.Write.Run(kv.Tokens)
	var kept []byte
	err = tx.KV.Scan(kv.Tokens, 0, func(code uint64, row []byte) (bool, error) {
		kept = kept[:0]
		err := eachWord(row, func(number uint32, text []byte) {
			if used.Contains(number) {
				kept = appendWord(kept, number, text)
			}
		})
		if len(kept) == 0 {
			run.Delete(code)
		} else if len(kept) < len(row) {
			run.Set(code, kept)
		}
		return true, err
	})
	return errors.Join(err, run.Close())
}
