// Package cluster decides which records belong together, from scored pairs
// alone. It never sees storage.
//
// Linker is the default policy and Vote the paper's. Constraints applies users'
// links, detachments and must-match columns to the Linker's result. Inherit
// decides which of the resulting groups keeps each old cluster's id.
package cluster
