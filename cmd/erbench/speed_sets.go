package main

import (
	"fmt"
	"strings"

	"github.com/erdb/erdb/engine"
)

// setCases time the exact measures, on the same input under Jaccard.
func setCases() []speedCase {
	onSets := func(name string, run storeCase) speedCase {
		return speedCase{name: "api/" + name, run: onStore(engine.Jaccard, run)}
	}
	search := func(options engine.SearchOptions, share int) storeCase {
		return func(b *bench, m *meter, db *engine.DB) error {
			queries := b.queries(max(b.calls()/share, 2))
			return m.each(len(queries), func(i int) error { return errorOf(db.Search(b.ctx, textOf(queries[i]), options)) })
		}
	}
	return []speedCase{
		{name: "api/jaccard-import", run: func(b *bench, m *meter) error { return errorOf(b.store(m, engine.Jaccard)) }},
		onSets("search", search(engine.SearchOptions{}, 1)),
		onSets("search-top", search(engine.SearchOptions{K: 10}, 100)),
		httpCase("search", engine.Jaccard, httpSearch),
		onSets("hfq-learn", func(b *bench, m *meter, db *engine.DB) error {
			queries := engine.Texts{Values: b.frequentQueries()}
			if err := m.once(queries.Len(), func() error { return errorOf(db.LearnTables(b.ctx, queries, engine.LearnOptions{})) }); err != nil {
				return err
			}
			return db.DropTables(b.ctx)
		}),
		onSets("hfq-search", func(b *bench, m *meter, db *engine.DB) error {
			queries := b.frequentQueries()
			if err := errorOf(db.LearnTables(b.ctx, engine.Texts{Values: queries}, engine.LearnOptions{})); err != nil {
				return err
			}
			if err := m.each(len(queries), func(i int) error { return errorOf(db.Search(b.ctx, queries[i], engine.SearchOptions{})) }); err != nil {
				return err
			}
			return db.DropTables(b.ctx)
		}),
		{name: "api/join", run: joinInput},
		commandCase("join", func(b *bench, _ string) ([]string, int, error) {
			return []string{"join", b.input.path, "--count"}, b.input.rows, nil
		}),
		{name: "cli/search", run: onCommand(engine.Jaccard, 1, func(b *bench, store string) ([]string, int, error) {
			in, err := b.writeRecords("queries.csv", b.queries(b.batch()))
			return []string{"search", store, in.path}, in.rows, err
		})},
		onSets("jaccard-add", func(b *bench, m *meter, db *engine.DB) error {
			records := b.fresh(b.calls())
			return m.each(len(records), func(i int) error { return errorOf(db.Add(b.ctx, records[i])) })
		}),
	}
}

// frequentQueries are a few texts, each asked again and again with a word left out.
func (b *bench) frequentQueries() []string {
	originals := b.queries(10)
	queries := make([]string, max(b.calls(), 100))
	for i := range queries {
		words := strings.Fields(textOf(originals[i%len(originals)]))
		if len(words) > 3 {
			words[i/len(originals)%len(words)] = ""
		}
		queries[i] = strings.Join(words, " ")
	}
	return queries
}

func joinInput(b *bench, m *meter) error {
	texts := engine.Texts{Width: len(b.input.columns)}
	for r, err := range b.input.records(b.ctx) {
		if err != nil {
			return err
		}
		texts.Values = append(texts.Values, valuesOf(r)...)
	}
	pairs := 0
	err := m.once(texts.Len(), func() error {
		return errorOf(engine.Join(b.ctx, texts, engine.JoinOptions{}, func(engine.Pair) error {
			pairs++
			return nil
		}))
	})
	m.Note = fmt.Sprintf("%d pairs", pairs)
	return err
}
