// Package schema infers a normalize.Schema from column names and a sample of rows:
// the kind and role of each column, the subject of the table, and placeholder values.
package schema
