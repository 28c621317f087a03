package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// phrases returns texts on a few themes. Some are empty, and some have one word.
func phrases(rng *rand.Rand, n int) []string {
	texts := make([]string, n)
	for i := range texts {
		var words []string
		theme := rng.IntN(40)
		for w := range 10 {
			if theme > 1 && rng.IntN(10) > 0 {
				words = append(words, fmt.Sprint("w", theme*5+w))
			}
		}
		for range rng.IntN(2) {
			words = append(words, fmt.Sprint("w", rng.IntN(300)))
		}
		texts[i] = strings.Join(words, " ")
	}
	return texts
}

// searched is a store of phrases beside a plain copy. A record's id is its position.
type searched struct {
	*engine.DB
	texts []string
}

func newSearched(t *testing.T, options engine.Options, texts []string) *searched {
	s := &searched{DB: openStore(t, t.TempDir(), options)}
	s.put(t, 0, texts)
	return s
}

func (s *searched) put(t *testing.T, from int, texts []string) {
	s.texts = append(s.texts, make([]string, max(0, from+len(texts)-len(s.texts)))...)
	records := make([]engine.Record, len(texts))
	for i, text := range texts {
		s.texts[from+i], records[i] = text, textRecord(strconv.Itoa(from+i), text)
	}
	mustAdd(t, s.DB, records...)
}

// expect compares a search with brute force, and returns the routes it took.
func (s *searched) expect(t *testing.T, queries []string, o engine.SearchOptions) (routes engine.Routes) {
	t.Helper()
	var rule setsim.Rule
	rule.Measure, _ = setsim.ParseMeasure(string(o.Measure))
	rule.Threshold, _ = setsim.ThresholdOf(o.Threshold)
	numbers := map[string]uint32{}
	setOf := func(text string) (set []uint32) {
		for word := range strings.FieldsSeq(text) {
			numbers[word] = cmp.Or(numbers[word], uint32(len(numbers)+1))
			set = append(set, numbers[word])
		}
		slices.Sort(set)
		return slices.Compact(set)
	}
	sets := make([][]uint32, len(s.texts))
	for i, text := range s.texts {
		sets[i] = setOf(text)
	}
	var want []engine.Hit
	for q, query := range queries {
		var hits []engine.Hit
		a := setOf(query)
		for i, b := range sets {
			if overlap, _ := setsim.Verify(a, b, 0); rule.Matches(overlap, len(a), len(b)) {
				hits = append(hits, engine.Hit{Query: q, Key: keyOf(strconv.Itoa(i)), Similarity: rule.Measure.Similarity(overlap, len(a), len(b))})
			}
		}
		slices.SortStableFunc(hits, func(a, b engine.Hit) int { return cmp.Compare(b.Similarity, a.Similarity) })
		want = append(want, hits[:min(len(hits), cmp.Or(o.K, len(hits)))]...)
	}
	require.NotEmpty(t, want)
	o.Routes = &routes
	require.Equal(t, want, collect(t, s.SearchAll(t.Context(), engine.Texts{Values: queries}, o)), "%+v", o)
	return routes
}

func TestSearchIsExactOnAnyStore(t *testing.T) {
	minHash, tree := jaccardAt(0.7), jaccardAt(0.7)
	minHash.Index, tree.Index = engine.MinHash, engine.MTree
	for name, options := range map[string]engine.Options{"auto": {}, "adaptive": jaccardAt(0.7), "minhash": minHash, "mtree": tree} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 1))
			s, queries := newSearched(t, options, phrases(rng, 200)), append(phrases(rng, 70), "w10 w11 w12 never seen")
			for _, measure := range []engine.Measure{engine.Jaccard, engine.Cosine, engine.Dice} {
				for _, o := range []engine.SearchOptions{{Threshold: 0.8}, {Threshold: 0.5}, {K: 2}, {Threshold: 0.75, K: 2}} {
					o.Measure = measure
					routes := s.expect(t, queries, o)
					indexed := (name == "adaptive" || name == "mtree") && measure == engine.Jaccard && o.Threshold != 0.5
					require.Equal(t, indexed, routes.Index > 0, "%+v took %+v", o, routes)
				}
			}
			// A scan that is remembered must not outlive a write.
			s.put(t, 100, phrases(rng, 120))
			for _, filter := range engine.Filters() {
				s.expect(t, queries, engine.SearchOptions{Measure: engine.Dice, Threshold: 0.6, K: 3, Filter: filter})
			}
		})
	}
}

func TestSearchOfAStoreLargerThanMemory(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	options, texts := jaccardAt(1), phrases(rng, 1500)
	options.Memory = 1 << 20
	for i := range texts {
		texts[i] += strings.Repeat(" ", 400)
	}
	s := newSearched(t, options, texts)
	s.expect(t, phrases(rng, 20), engine.SearchOptions{Threshold: 0.6})
	s.expect(t, phrases(rng, 20), engine.SearchOptions{K: 7})
}

func TestSearchOptions(t *testing.T) {
	db := openStore(t, t.TempDir(), engine.Options{})
	found, err := db.Search(t.Context(), "anything", engine.SearchOptions{})
	require.NoError(t, err)
	require.Empty(t, found)
	mustAdd(t, db, engine.Record{Fields: []engine.Field{{"id", "7"}, {"title", "Image processing"}, {"city", "Leeds"}}})
	score := func(text string, o engine.SearchOptions) float64 {
		o.K = 1
		found, err := db.Search(t.Context(), text, o)
		require.NoError(t, err)
		require.Equal(t, "Leeds", found[0].Get("city"))
		return found[0].Score
	}
	require.Equal(t, 1.0/4, score("image processor", engine.SearchOptions{}))
	require.Equal(t, 1.0/3, score("image processor", engine.SearchOptions{Columns: []string{"title"}}))
	require.Equal(t, 1.0, score("image processor", engine.SearchOptions{Columns: []string{"title"}, Tokens: "stems"}))
	for _, bad := range []engine.SearchOptions{{K: -1}, {Threshold: 2}, {Measure: engine.Auto}, {Tokens: "x"}, {Filter: "x"}, {Columns: []string{"x"}}} {
		_, err := db.Search(t.Context(), "image", bad)
		require.ErrorIs(t, err, engine.ErrOptions, "%+v", bad)
	}
}

func TestTablesStayExactThroughWritesAndReopening(t *testing.T) {
	for _, measure := range []engine.Measure{engine.Jaccard, engine.Cosine, engine.Dice} {
		rng := rand.New(rand.NewPCG(3, 3))
		dir, options := t.TempDir(), engine.Options{Measure: measure}
		s := &searched{DB: openStore(t, dir, options)}
		s.put(t, 0, phrases(rng, 60))
		tables, err := s.LearnTables(t.Context(), engine.Texts{Values: phrases(rng, 400)}, engine.LearnOptions{Threshold: 0.9})
		require.NoError(t, err)
		require.NotEmpty(t, tables)
		for round := range 3 {
			s.put(t, len(s.texts)-10, phrases(rng, 25))
			mustDelete(t, s.DB, strconv.Itoa(round))
			s.texts[round] = ""
			require.NoError(t, s.Close())
			s.DB = openStore(t, dir, options)
			routes := s.expect(t, phrases(rng, 200), engine.SearchOptions{Measure: measure, Threshold: 0.9})
			require.Positive(t, routes.Table, measure)
			require.Positive(t, routes.Index, measure)
		}
		require.ErrorIs(t, s.DropTables(t.Context(), 1, 999), engine.ErrNotFound)
		require.NoError(t, s.DropTables(t.Context()))
		require.Zero(t, s.expect(t, phrases(rng, 200), engine.SearchOptions{Measure: measure, Threshold: 0.9}).Table)
	}
}

func TestTablesSpareAScanOnlyIfTheyCoverEveryQuery(t *testing.T) {
	s := newSearched(t, engine.Options{}, phrases(rand.New(rand.NewPCG(4, 4)), 300))
	hot, o := slices.MaxFunc(s.texts, func(a, b string) int { return len(a) - len(b) }), engine.SearchOptions{Threshold: 0.8}
	_, err := s.LearnTables(t.Context(), engine.Texts{Values: slices.Repeat([]string{hot}, 7)}, engine.LearnOptions{})
	require.NoError(t, err)
	require.Equal(t, engine.Routes{Table: 1}, s.expect(t, []string{hot}, o))
	require.Equal(t, engine.Routes{Scan: 2}, s.expect(t, []string{hot, "cold"}, o))

	require.NoError(t, s.Recluster(t.Context(), engine.Tuning{Ignore: []string{"text"}}))
	tables, err := s.Tables(t.Context())
	require.NoError(t, err)
	require.Empty(t, tables, "they were for other columns")
}

func TestTablesThatDoNotPayAreSetAsideUntilTheyDo(t *testing.T) {
	const hot = "a b c d e f"
	s, o := newSearched(t, jaccardAt(0.8), []string{hot, "x y z"}), engine.SearchOptions{Threshold: 0.8}
	asked := func(text string) []string { return slices.Repeat([]string{text}, 200) }
	_, err := s.LearnTables(t.Context(), engine.Texts{Values: asked(hot)}, engine.LearnOptions{})
	require.NoError(t, err)
	require.Equal(t, 200, s.expect(t, asked(hot), o).Table)
	s.expect(t, slices.Repeat(asked("x y z"), 5), o)
	require.Positive(t, s.expect(t, asked(hot), o).Index)
	require.Equal(t, 200, s.expect(t, asked(hot), o).Table)
}

func TestQueryLogIsOptInAndBounded(t *testing.T) {
	dir := t.TempDir()
	db := openStore(t, dir, jaccardAt(0.8))
	mustAdd(t, db, textRecord("1", "nepal earthquake help"))
	ask := func(text string, times int) {
		var askers sync.WaitGroup
		for range 2 {
			askers.Go(func() {
				for range times / 2 {
					if _, err := db.Search(t.Context(), text, engine.SearchOptions{}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		askers.Wait()
	}
	logged := func() engine.QueryLog {
		log, err := db.QueryLog(t.Context())
		require.NoError(t, err)
		return log
	}
	ask("private", 10)
	_, err := db.LearnTables(t.Context(), engine.Texts{}, engine.LearnOptions{})
	require.ErrorIs(t, err, engine.ErrNotFound)

	require.NoError(t, db.SetQueryLog(t.Context(), 20))
	ask("old news", 300)
	ask("Nepal earthquake", 20)
	require.NoError(t, db.Close())
	db = openStore(t, dir, engine.Options{})
	require.Equal(t, engine.QueryLog{Capacity: 20, Queries: 20}, logged())
	tables, err := db.LearnTables(t.Context(), engine.Texts{}, engine.LearnOptions{})
	require.NoError(t, err)
	require.Len(t, tables, 1)
	require.Equal(t, []string{"earthquake", "nepal"}, tables[0].Query)

	require.NoError(t, db.SetQueryLog(t.Context(), 0))
	ask("private", 10)
	require.Zero(t, logged())
}

func TestJoinTwoComparesValuesNotColumns(t *testing.T) {
	left := engine.Texts{Values: []string{"Ann Lee", "Leeds", "", ""}, Width: 2}
	right := engine.Texts{Values: []string{"", "leeds, lee, ann", "ann"}}
	var pairs []engine.Pair
	stats, err := engine.JoinTwo(t.Context(), left, right, engine.JoinOptions{}, func(p engine.Pair) error {
		pairs = append(pairs, p)
		return nil
	})
	require.NoError(t, err)
	require.Equal(t, []engine.Pair{{Left: 0, Right: 1, Similarity: 1}}, pairs)
	require.EqualValues(t, 1, stats.Pairs)

	_, err = engine.Join(t.Context(), engine.Texts{Values: right.Values, Width: 2}, engine.JoinOptions{}, nil)
	require.ErrorIs(t, err, engine.ErrOptions)
}

func ExampleJoin() {
	titles := []string{"Exact set similarity joins", "A survey of clustering", "Set similarity joins, exact and fast"}
	_, err := engine.Join(context.Background(), engine.Texts{Values: titles}, engine.JoinOptions{Threshold: 0.6}, func(p engine.Pair) error {
		fmt.Printf("%q and %q: %.2f\n", titles[p.Left], titles[p.Right], p.Similarity)
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output: "Exact set similarity joins" and "Set similarity joins, exact and fast": 0.67
}
