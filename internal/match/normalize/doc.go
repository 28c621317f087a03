// Package normalize turns the values of a row into a Profile: for each field, the
// canonical text and its tokens, weighted by their frequency in the table. A
// Schema says what each column holds, and a Profiler applies it.
package normalize
