// Package segment resolves a store that holds several tables. One match.Model
// has one subject, one blocking plan and one set of statistics, so it is wrong for
// 3,000 companies beside 100,000 people, and it cannot compare "surname" with
// "last_name". This package divides the rows first, in three steps:
//
//   - A layout is a set of columns that rows fill together, as one system's
//     export does (layout.go).
//   - A group is the layouts that describe one type of entity (group.go). Its
//     mapping rewrites their rows to common columns (align.go, mapping.go).
//   - A segment is the rows that one match.Model is fitted to: a whole group, or
//     the people or the organisations of a name column that holds both (names.go).
//
// A row that could be in several segments is indexed in each of them. Two rows
// with no segment in common never match. The usual table has one segment and no
// mapping, and then a Worker only delegates.
//
// A Model also keeps a few counts from its fit, from which a Monitor detects
// rows that the model would misjudge (drift.go).
package segment
