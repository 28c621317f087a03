// Package blocking finds the candidate pairs that are worth scoring. A Plan chooses
// the keys for a table, a Keyer computes the keys and the signature of a record, and
// a Ranker selects the best candidates among the records that share a key with it.
package blocking
