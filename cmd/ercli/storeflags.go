package main

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/base/textnorm"
)

// A threshold is a flag whose value is above 0 and at most 1, or 0 if not given.
type threshold float64

func (t *threshold) Set(text string) error {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !(f > 0 && f <= 1) {
		return errors.New("it must be above 0 and at most 1, such as 0.8")
	}
	*t = threshold(f)
	return nil
}

func (t *threshold) String() string { return strconv.FormatFloat(float64(*t), 'f', -1, 64) }
func (t *threshold) Type() string   { return "T" }

// A positive is a flag whose value is at least 1, or 0 if not given.
type positive int

func (p *positive) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("it must be a whole number from 1")
	}
	*p = positive(n)
	return nil
}

func (p *positive) String() string { return strconv.Itoa(int(*p)) }
func (p *positive) Type() string   { return "N" }

// A byteSize is a flag such as 512MB or 2G, or 0 if not given.
type byteSize int64

func (b *byteSize) Set(text string) error {
	digits := strings.TrimRight(strings.ToUpper(text), "KMGIB ")
	shift, ok := map[string]int{"K": 10, "M": 20, "G": 30}[strings.Trim(strings.ToUpper(text)[len(digits):], "IB ")]
	size, err := strconv.ParseFloat(digits, 64)
	if !ok || err != nil || !(size > 0 && size < 1<<30) {
		return errors.New("it must be a size with a unit, such as 512MB or 2GB")
	}
	*b = byteSize(size * float64(int64(1)<<shift))
	return nil
}

func (b *byteSize) String() string { return strconv.FormatInt(int64(*b), 10) }
func (b *byteSize) Type() string   { return "SIZE" }

// tuningFlags are the settings that recluster can change.
type tuningFlags struct {
	threshold                      threshold
	ignore, kinds, veto, mustMatch []string
}

func kindNames() []string {
	var names []string
	for _, kind := range engine.Kinds() {
		names = append(names, string(kind))
	}
	return names
}

func (t *tuningFlags) register(cmd *cobra.Command) {
	f := pflag.NewFlagSet("Steering the matching", pflag.ContinueOnError)
	f.Var(&t.threshold, "threshold", "the least match probability (default learned), or similarity (default 0.8)")
	f.StringSliceVar(&t.ignore, "ignore", nil, "keep these `COLUMNS` but do not compare them")
	f.StringSliceVar(&t.veto, "veto", nil, "records that differ in one of these `COLUMNS` never match")
	f.StringSliceVar(&t.mustMatch, "must-match", nil, "records with an equal value in one of these `COLUMNS` are one entity")
	f.StringSliceVar(&t.kinds, "kind", nil, "declare `COLUMN=KIND`, such as tel=phone (default inferred)")
	addFlagSection(cmd, f)
}

// A speller gives the spelling, in the data, of a column that a flag names.
type speller func(flag, name string) (string, error)

// spellAmong refuses a column that is not one of columns. With none to go by,
// it takes names as typed.
func spellAmong(columns []string) speller {
	return func(flag, name string) (string, error) {
		if len(columns) == 0 || name == "" {
			return name, nil
		}
		i, err := findColumn(flag, name, columns)
		return columns[i], err
	}
}

// all keeps a nil list nil, and an empty one empty.
func (spell speller) all(flag string, names []string) (_ []string, err error) {
	names = slices.Clone(names)
	for i := 0; i < len(names) && err == nil; i++ {
		names[i], err = spell(flag, names[i])
	}
	return names, err
}

func (t *tuningFlags) tuning(spell speller) (tuning engine.Tuning, err error) {
	tuning.Threshold = float64(t.threshold)
	if tuning.Ignore, err = spell.all("--ignore", t.ignore); err != nil {
		return tuning, err
	}
	if tuning.MustMatch, err = spell.all("--must-match", t.mustMatch); err != nil {
		return tuning, err
	}
	if tuning.Veto, err = spell.all("--veto", t.veto); err != nil || t.kinds == nil {
		return tuning, err
	}
	tuning.Kinds = map[string]engine.Kind{}
	for _, pair := range t.kinds {
		name, kind, ok := strings.Cut(pair, "=")
		if !ok {
			return tuning, usagef("--kind takes COLUMN=KIND, not %q; the kinds are %s", pair, strings.Join(kindNames(), ", "))
		}
		if kind = strings.ToLower(kind); !slices.Contains(kindNames(), kind) {
			return tuning, usagef("--kind: there is no kind %q; %s", kind, suggest(kind, kindNames()))
		}
		if name, err = spell("--kind", name); err != nil {
			return tuning, err
		}
		tuning.Kinds[name] = engine.Kind(kind)
	}
	return tuning, nil
}

// storeFlags are the options of a command that may create a store.
type storeFlags struct {
	tuningFlags
	id, source                     string
	columns                        []string
	linkOnly, fileSource           bool
	measure, tokens, index, policy string
	k                              positive
}

// fileSourceColumn is the source column of a store made with --file-source.
const fileSourceColumn = "source_file"

func (s *storeFlags) register(cmd *cobra.Command) {
	f := pflag.NewFlagSet("Records (fixed when a store is created)", pflag.ContinueOnError)
	f.StringVar(&s.id, "id", "", "the `COLUMN` of ids (default \"id\", else ids are made)")
	f.StringSliceVar(&s.columns, "columns", nil, "compare only these `COLUMNS`; the others are kept")
	f.StringVar(&s.source, "source", "", "the `COLUMN` that says where a record came from")
	f.BoolVar(&s.fileSource, "file-source", false, "each file is a source, so ids may repeat between files")
	f.BoolVar(&s.linkOnly, "link-only", false, "no source repeats an entity; without --source, each file is a source")
	addFlagSection(cmd, f)
	cmd.MarkFlagsMutuallyExclusive("source", "file-source")

	s.tuningFlags.register(cmd)

	f = pflag.NewFlagSet("Method (fixed when a store is created)", pflag.ContinueOnError)
	f.StringVar(&s.measure, "measure", "", "`NAME`: auto (default), or jaccard, cosine or dice on token sets")
	f.StringVar(&s.tokens, "tokens", "", "`SCHEME` of a set measure: words (default), stems, space or qgram:N")
	f.StringVar(&s.index, "index", "", "`NAME`: adaptive (default), significant, minhash, mtree or mtree-random")
	f.StringVar(&s.policy, "policy", "", "`NAME`: linkage (default), or vote under a set measure")
	f.VarP(&s.k, "neighbours", "k", "how many neighbours a set measure links or polls (default 10)")
	addFlagSection(cmd, f)
	offer(cmd, "measure", "auto", "jaccard", "cosine", "dice")
	offer(cmd, "tokens", "words", "stems", "space", "qgram:3")
	offer(cmd, "index", "adaptive", "significant", "minhash", "mtree", "mtree-random")
	offer(cmd, "policy", "linkage", "vote")
}

// options returns the options for the store at dir, with the columns that
// flags name spelled as the store, or else the inputs, spell them.
func (s *storeFlags) options(a *app, dir string, inputs tables) (o engine.Options, err error) {
	var stored []string
	results := earlierResults(inputs.columns())
	if results != nil || s.id != "" || s.source != "" || len(s.columns)+len(s.ignore)+len(s.kinds)+len(s.veto)+len(s.mustMatch) > 0 {
		// If there is no store to read, opening it for real says why.
		_ = a.reading(dir, func(db remote.Store) error { stored = db.Columns(); return nil })
	}
	spell := spellAmong(inputs.columns(stored...))
	o.Settings = engine.Settings{
		Measure: engine.Measure(strings.ToLower(s.measure)), Tokens: s.tokens, K: int(s.k),
		Index: engine.Index(strings.ToLower(s.index)), Policy: engine.Policy(strings.ToLower(s.policy)),
		LinkOnly: s.linkOnly,
	}
	var errs [4]error
	o.IDColumn, errs[0] = spell("--id", s.id)
	o.SourceColumn, errs[1] = spell("--source", s.source)
	o.Columns, errs[2] = spell.all("--columns", s.columns)
	o.Tuning, errs[3] = s.tuning(spell)
	if len(stored) == 0 {
		o.Ignore = append(o.Ignore, results...)
	}
	if s.fileSource {
		o.SourceColumn = fileSourceColumn
	}
	if errs[2] == nil && len(o.Columns) == 1 && (o.Columns[0] == o.SourceColumn || textnorm.ColumnKey(o.Columns[0]) == textnorm.ColumnKey(cmp.Or(o.IDColumn, "id"))) {
		return o, usagef("--columns: %q identifies records and is never compared; --map can give it another name", o.Columns[0])
	}
	return o, errors.Join(errs[:]...)
}
