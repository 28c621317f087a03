package main

import (
	"context"
	"encoding/binary"
	"errors"
	"math"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/transaction"
)

// partition keeps cluster membership in memory.
type partition struct {
	clusters []uint64 // by record number
	sizes    []int    // by cluster
}

func (p *partition) ClusterOf(num uint32) (uint64, error) { return p.clusters[num], nil }
func (p *partition) Alone(num uint32) (bool, error)       { return p.sizes[p.clusters[num]] == 1, nil }

func (p *partition) Move(num uint32, id uint64, _ float64) error {
	if id == 0 {
		id, p.sizes = uint64(len(p.sizes)), append(p.sizes, 0)
	}
	p.sizes[p.clusters[num]]--
	p.sizes[id]++
	p.clusters[num] = id
	return nil
}

// searchFunc is a cluster.NeighbourSource made of a function.
type searchFunc func(num uint32, k int, below uint32) ([]setindex.Neighbour, error)

func (f searchFunc) Nearest(num uint32, k int, below uint32) ([]cluster.Neighbour, error) {
	found, err := f(num, k, below)
	neighbours := make([]cluster.Neighbour, len(found))
	for i, n := range found {
		neighbours[i] = cluster.Neighbour{Num: n.Num, Distance: 1 - n.Similarity}
	}
	return neighbours, err
}

// generateClusters is the paper's GENERATE-CLUSTERS. It returns each tuple's cluster.
func generateClusters(ctx context.Context, count, k int, search searchFunc) ([]uint64, error) {
	p := &partition{clusters: make([]uint64, count+1), sizes: []int{0}}
	for num := uint32(1); int(num) <= count; num++ {
		if err := errors.Join(ctx.Err(), cluster.Vote{K: k}.Insert(search, p, num, num+1)); err != nil {
			return nil, err
		}
	}
	return p.clusters[1:], nil
}

func numbers(from, to int) []uint32 {
	nums := make([]uint32, to-from)
	for i := range nums {
		nums[i] = uint32(from + i + 1)
	}
	return nums
}

// begin starts a session that has added texts[from:to], under numbers from 1.
func begin(index *setindex.Index, tx *transaction.Tx, texts []string, from, to int) (*setindex.Session, error) {
	session, err := index.Begin(tx)
	if err != nil {
		return nil, err
	}
	docs := make([]setindex.Doc, to-from)
	for i, num := range numbers(from, to) {
		docs[i] = setindex.Doc{Num: num, Values: texts[num-1 : num]}
	}
	return session, session.Apply(nil, docs)
}

// inMemory indexes all the texts at once, in a session that is never committed.
func inMemory(index *setindex.Index, texts []string, use func(*setindex.Session) error) (err error) {
	store, err := transaction.Open("memory", transaction.Options{FS: vfs.NewMem()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	tx, err := store.Begin(true)
	if err != nil {
		return err
	}
	defer tx.Abort()
	session, err := begin(index, tx, texts, 0, len(texts))
	if err != nil {
		return err
	}
	return use(session)
}

// search is one call of KNEARESTNEIGHBOR, with a digest of the right answer.
type search struct {
	num    uint32
	answer uint32
}

func digest(found []setindex.Neighbour) uint32 {
	var b []byte
	for _, n := range found {
		b = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(b, n.Num), math.Float64bits(n.Similarity))
	}
	return uint32(xxhash.Sum64(b))
}

// traceSearches lists, for each tuple, the searches that clustering it makes:
// its own and those of PROPAGATE. They are the same under every exact index.
func traceSearches(ctx context.Context, config setindex.Config, texts []string, k int) ([][]search, error) {
	config.Index, config.NoMemo = setindex.Adaptive, true
	index, err := setindex.New(config)
	if err != nil {
		return nil, err
	}
	trace := make([][]search, len(texts))
	return trace, inMemory(index, texts, func(s *setindex.Session) error {
		_, err := generateClusters(ctx, len(texts), k, func(num uint32, k int, below uint32) ([]setindex.Neighbour, error) {
			found, err := s.Nearest([]uint32{num}, k, below)
			if err != nil {
				return nil, err
			}
			trace[below-2] = append(trace[below-2], search{num, digest(found[0])})
			return found[0], nil
		})
		return err
	})
}
