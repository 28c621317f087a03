package main

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/database"
	"github.com/erdb/erdb/internal/table"
)

// originalURLs maps each URL that redactArguments replaced back to the one with its password.
var originalURLs = map[string]string{}

// urlArgument matches a URL that is a whole argument or the value of a flag.
var urlArgument = regexp.MustCompile(`(?s)^(--[a-z-]+=|-[a-z]+=?)?(postgres(?:ql)?://.*)$`)

// unsupportedConnectionString matches an argument in the forms that other database clients take:
// JDBC, SQLAlchemy, other databases' URLs, and libpq's keywords with a password.
var unsupportedConnectionString = regexp.MustCompile(`(?is)^(--[a-z-]+=|-[a-z]+=?)?(jdbc:\w+:|postgres(ql)?\+\w+://|` +
	`(mysql|mariadb|mssql|sqlserver|oracle|redshift|snowflake|mongodb)(\+\w+)?://|` +
	`(host|hostaddr|dbname|server)=.*[ ;]password=|.*\bpassword=.*[ ;](host|hostaddr|dbname|server)=)`)

// rejectConnectionStrings keeps such an argument from being quoted in a message or used as a file name.
func rejectConnectionStrings(args []string) error {
	if index := slices.IndexFunc(args, unsupportedConnectionString.MatchString); index >= 0 {
		return usagef("argument %d is a connection string that erdb does not read; use postgres://USER:PASSWORD@HOST:PORT/DATABASE or a SQLite file", index+1)
	}
	return nil
}

// redactArguments removes the passwords from a command line before it is parsed, so that
// no message, report, file name or store can contain one.
func redactArguments(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		match := urlArgument.FindStringSubmatch(arg)
		if match == nil {
			continue
		}
		flag, location := match[1], match[2]
		redacted := database.Redact(location)
		// Two URLs may differ only in what was redacted.
		for originalURLs[redacted] != "" && originalURLs[redacted] != location {
			redacted += "#"
		}
		originalURLs[redacted], args[i] = location, flag+redacted
	}
	return args
}

func restoreURL(path string) string {
	if location, ok := originalURLs[path]; ok {
		return location
	}
	return path
}

// databaseFlags select what is read from the inputs that are databases.
type databaseFlags struct{ tables, queries []string }

// assignSelections returns a selection for each of paths that is a database, by index.
func (f databaseFlags) assignSelections(paths []string) (map[int]database.Selection, error) {
	var given []database.Selection
	for _, name := range f.tables {
		given = append(given, database.Selection{Table: name})
	}
	for _, query := range f.queries {
		given = append(given, database.Selection{Query: query})
	}
	if slices.Contains(given, database.Selection{}) {
		return nil, usagef("--table and --query cannot be blank")
	}
	selections := map[int]database.Selection{}
	for i, path := range paths {
		if path == "-" || !database.IsLocation(path) {
			continue
		}
		var s database.Selection
		if len(given) > 0 {
			s = given[len(selections)%len(given)]
		}
		selections[i] = s
	}
	if len(given) > len(selections) || len(given) > 1 && len(given) != len(selections) {
		return nil, usagef("--table or --query is given %s for %s; give it once, or once for each SQLite file or postgres:// URL",
			count(len(given), "time"), count(len(selections), "database input"))
	}
	return selections, nil
}

// isDatabaseOutput reports whether path is, or is named like, a database.
func isDatabaseOutput(path string) bool {
	_, extension, _ := table.SplitName(path)
	return database.IsLocation(path) || slices.Contains([]string{"db", "sqlite", "sqlite3"}, extension)
}

// createDatabaseWriter opens the table that --output-table names, which must not be one of the inputs.
func createDatabaseWriter(ctx context.Context, flags *outputFlags, inputs []string) (*database.Writer, error) {
	_, extension, _ := table.SplitName(flags.path)
	_, hasFileExtension := table.ParseFormat(extension)
	switch {
	case flags.path == "" || flags.path == "-" || hasFileExtension && !database.IsLocation(flags.path):
		return nil, usagef("--output-table needs a SQLite file or a postgres:// URL as -o")
	case flags.format != "":
		return nil, usagef("--format does not apply to --output-table")
	}
	inputTables, _ := flags.command.Flags().GetStringArray("table") // a command that reads no file lacks the flag
	readsTable := slices.ContainsFunc(inputTables, func(name string) bool { return strings.EqualFold(name, flags.tableName) })
	readsOnlyTable := len(inputTables) == 0 && !flags.command.Flags().Changed("query")
	for _, input := range inputs {
		if !isSameDatabase(input, flags.path) {
			continue
		}
		if readsTable {
			return nil, usagef("table %q is also an input, and writing would overwrite it; choose another --output-table", flags.tableName)
		}
		if readsOnlyTable {
			return nil, usagef("%s is both an input and the output; name the input with --table or --query", input)
		}
	}
	if err := rejectInsideInputs(flags.path, inputs); err != nil {
		return nil, err
	}
	return database.NewWriter(ctx, restoreURL(flags.path), flags.tableName)
}

func isSameDatabase(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
