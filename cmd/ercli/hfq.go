package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

func (a *app) newHFQCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hfq",
		Short: "Speed up the searches that are asked most often",
		Long: `Manage similarity tables. The table of a high-frequency query lists records by their
similarity to it, which tells a search for any similar query where its answers lie.

Adds and deletes keep the tables current. A search uses one only when that is less
work than the index or a scan, and its answers are the same either way.`,
		Example: `  ercli hfq learn papers.erdb last-week.txt
  ercli hfq list papers.erdb`,
	}
	cmd.AddCommand(a.newHFQLearnCommand(), a.newHFQListCommand(), a.newHFQDropCommand(), a.newHFQLogCommand())
	return cmd
}

type learnFlags struct {
	compareFlags
	method       string
	friends      threshold
	minFriends   uint16
	tables, rows positive
	budget       byteSize
}

func (a *app) newHFQLearnCommand() *cobra.Command {
	var f learnFlags
	cmd := &cobra.Command{
		Use:   "learn STORE [QUERIES]",
		Short: "Build tables for the high-frequency queries among past ones",
		Long: `Replace the store's tables by those for the high-frequency queries in the file
QUERIES, or in the store's query log (see 'ercli hfq log').

Two queries are friends if they are similar, and a query with more than --minf friends
is of high frequency. --measure, --threshold and --tokens are those of the searches.`,
		Example: `  ercli hfq learn papers.erdb last-week.txt
  ercli hfq learn papers.erdb --method dbran --budget 1MB`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.writing(args[0], func(db remote.Store) error { return a.learn(cmd.Context(), db, args, &f) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.method, "method", "", "`METHOD` of choosing: dbsm, dbran, dbscan or brute (default dbsm)")
	flags.Var(&f.friends, "friends", fmt.Sprintf("the least similarity of two friends (default %v)", engine.DefaultFriends))
	flags.Uint16Var(&f.minFriends, "minf", engine.DefaultMinFriends, "a high-frequency query has more than `N` friends")
	flags.Var(&f.tables, "maxf", fmt.Sprintf("the most tables (default %d)", engine.DefaultTables))
	flags.Var(&f.rows, "rows", fmt.Sprintf("rows in a table (default %d)", engine.DefaultTableRows))
	flags.Var(&f.budget, "budget", fmt.Sprintf("the most space for all the tables (default %dMB)", engine.DefaultTableBudget>>20))
	offer(cmd, "method", "dbsm", "dbran", "dbscan", "brute")
	f.register(cmd, "the store's, or jaccard", "the store's, or 0.8", "the store's")
	f.input.register(cmd)
	return cmd
}

type tablesReport struct {
	Tables []engine.Table  `json:"tables"`
	Log    engine.QueryLog `json:"query_log"`
}

func (r tablesReport) String() string {
	bytes := 0
	for _, t := range r.Tables {
		bytes += t.Bytes
	}
	return fmt.Sprintf("%s in at most %s", count(len(r.Tables), "table"), count(bytes, "byte"))
}

func describeLog(log engine.QueryLog) string {
	if log.Capacity == 0 {
		return "The query log is off."
	}
	return fmt.Sprintf("The query log is on, and holds %s of at most %s.", number(log.Queries), number(log.Capacity))
}

func reportTables(ctx context.Context, db remote.Store) (r tablesReport, err error) {
	if r.Tables, err = db.Tables(ctx); err == nil {
		r.Log, err = db.QueryLog(ctx)
	}
	return r, err
}

func (a *app) learn(ctx context.Context, db remote.Store, args []string, f *learnFlags) (err error) {
	queries, notes := &items{}, []string(nil)
	if len(args) == 2 {
		if queries, notes, err = f.readQueries(ctx, db, args[1], nil); err != nil {
			return err
		}
		if queries.Len() == 0 {
			return fmt.Errorf("%s holds no queries", args[1])
		}
	}
	options := engine.LearnOptions{
		Measure: engine.Measure(f.measure), Tokens: f.tokens, Threshold: float64(f.threshold),
		Method: f.method, Friends: float64(f.friends), MinFriends: int(f.minFriends),
		Tables: int(f.tables), Rows: int(f.rows), Budget: int64(f.budget),
	}
	if f.minFriends == 0 {
		options.MinFriends = -1
	}
	progress := a.newProgress()
	progress.stage("Learning", 0)
	_, err = db.LearnTables(ctx, queries.Texts, options)
	if progress.end(); errors.Is(err, engine.ErrNotFound) {
		return fmt.Errorf("the query log is empty; give a file of queries, or run 'ercli hfq log %s on' and search first", shellWord(args[0]))
	} else if err != nil {
		return err
	}
	r, err := reportTables(ctx, db)
	if err != nil {
		return err
	}
	return a.summarise(r, func(p *page) {
		if p.linef("Learned %s.", r); len(r.Tables) == 0 {
			p.linef("More queries, a lower --minf or --friends, or a larger --budget may give some.")
		}
		p.notes(notes)
	})
}

func (a *app) newHFQListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list STORE",
		Short: "Show the tables and the state of the query log",
		Long: `Show each table, the most useful first: the past queries that it stood for, the
similarity above which it holds every record, its size, and its query's tokens.`,
		Example: "  ercli hfq list papers.erdb",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.reading(args[0], func(db remote.Store) error {
				r, err := reportTables(cmd.Context(), db)
				if err != nil {
					return err
				}
				return a.report(r, r.compose)
			})
		},
	}
}

func (r tablesReport) compose(p *page) {
	if len(r.Tables) == 0 {
		p.linef("No similarity tables.")
	} else {
		var rows [][]string
		for _, t := range r.Tables {
			rows = append(rows, []string{
				strconv.Itoa(t.ID), strconv.Itoa(t.Queries), decimal(t.Floor), strconv.Itoa(t.Records), strconv.Itoa(t.Bytes), strings.Join(t.Query, " "),
			})
		}
		p.table([]table.Column{
			{Name: "table", Type: table.Integer}, {Name: "queries", Type: table.Integer}, {Name: "above", Type: table.Real},
			{Name: "records", Type: table.Integer}, {Name: "bytes", Type: table.Integer}, {Name: "query"},
		}, rows)
		p.linef("%s, for %s over %s.", r, r.Tables[0].Measure, r.Tables[0].Tokens)
	}
	p.linef("%s", describeLog(r.Log))
}

func (a *app) newHFQDropCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "drop STORE [TABLE...]",
		Short:   "Remove some tables, or all of them",
		Long:    "Remove the tables with the numbers that 'ercli hfq list' shows, or all of them.",
		Example: "  ercli hfq drop papers.erdb\n  ercli hfq drop papers.erdb 3 7",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ids := make([]int, len(args)-1)
			for i, arg := range args[1:] {
				var err error
				if ids[i], err = strconv.Atoi(arg); err != nil {
					return usagef("%q is not a table's number; 'ercli hfq list' shows them", arg)
				}
			}
			return a.writing(args[0], func(db remote.Store) error {
				if err := db.DropTables(cmd.Context(), ids...); err != nil {
					return err
				}
				r, err := reportTables(cmd.Context(), db)
				if err != nil {
					return err
				}
				return a.summarise(r, func(p *page) { p.linef("The store now has %s.", count(len(r.Tables), "table")) })
			})
		},
	}
}

func (a *app) newHFQLogCommand() *cobra.Command {
	size := positive(10_000)
	cmd := &cobra.Command{
		Use:   "log STORE on|off",
		Short: "Start or stop keeping the latest queries, to learn from",
		Long: `With the log on, the store keeps the text of its latest searches for 'ercli hfq learn',
and 'ercli search' needs the store to itself, as any writer does.

Turning it off deletes the queries; 'ercli compact' then erases them from the files.`,
		Example: "  ercli hfq log papers.erdb on --size 5000\n  ercli hfq log papers.erdb off",
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			capacity, known := map[string]int{"on": int(size), "off": 0}[args[1]]
			if !known {
				return usagef("the log is either on or off, not %q", args[1])
			}
			return a.writing(args[0], func(db remote.Store) error {
				if err := db.SetQueryLog(cmd.Context(), capacity); err != nil {
					return err
				}
				log, err := db.QueryLog(cmd.Context())
				if err != nil {
					return err
				}
				return a.summarise(log, func(p *page) { p.linef("%s", describeLog(log)) })
			})
		},
	}
	cmd.Flags().Var(&size, "size", "how many queries to keep, up to "+number(engine.MaxLoggedQueries))
	return cmd
}
