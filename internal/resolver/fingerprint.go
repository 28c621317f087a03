package resolver

import (
	"fmt"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/store/catalog"
)

// indexVersion must be incremented by any change to how a resolver stores its
// index, or to the tokens and subkeys of the set measures.
const indexVersion = 1

// ComputeFingerprint identifies the code and tables from which a store with these
// settings derives its model and index. It is never 0, which marks a store
// without a fingerprint. A new matcher does not change it for the set measures.
func ComputeFingerprint(settings *catalog.Settings) uint64 {
	if settings.Measure == catalog.Auto {
		return learnedFingerprint()
	}
	return tokenSetFingerprint()
}

var (
	learnedFingerprint  = sync.OnceValue(func() uint64 { return combineHashes(match.Fingerprint()) })
	tokenSetFingerprint = sync.OnceValue(func() uint64 { return combineHashes(0) })
)

func combineHashes(measureFingerprint uint64) uint64 {
	return xxhash.Sum64(fmt.Appendln(nil, indexVersion, textnorm.Fingerprint(), measureFingerprint)) | 1
}

// IsOutdated reports whether the derived data of a commit is missing or was
// written under another fingerprint. Such data is never decoded.
func IsOutdated(s *catalog.State) bool {
	return s.Commit > 0 && s.Fingerprint != ComputeFingerprint(s.Settings)
}

// IsDerivedRow reports whether a row belongs to a resolver, now or in any earlier
// format. An upgrade discards these rows and every page.
func IsDerivedRow(table kv.Table, key uint64) bool {
	switch table {
	case kv.Postings, kv.Signatures, kv.Models, kv.MustMatch, kv.Tokens, kv.Sets, kv.SetLeaders, kv.Followers, kv.Subkeys, kv.Sketches, kv.OtherSubkeys:
		return true
	case kv.Meta:
		switch kv.MetaKey(key) {
		case kv.MetaFingerprint, kv.MetaPostings, kv.MetaMustMatch, kv.MetaSets, kv.MetaSetLeaders, kv.MetaSubkeys, kv.MetaOtherSubkeys:
			return true
		}
	}
	return false
}
