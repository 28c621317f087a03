// Package featureindex finds a record's likely neighbours at a cost that does
// not grow with the store. A record is posted under a few subkey codes, and its
// candidates are the other members of those buckets.
//
// Postings is the storage: codes to buckets, a sorted batch at a time. The key
// schemes above it decide which codes a record has. A code is a truncated hash,
// so unrelated keys can share a bucket; callers verify every candidate, and a
// collision costs only time.
package featureindex
