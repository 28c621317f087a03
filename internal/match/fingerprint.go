package match

import (
	"fmt"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/lexicon"
)

// algorithmVersion must be incremented by any code change that alters a model's
// encoding, an index key, a signature or a score.
const algorithmVersion = 9

// Fingerprint identifies everything but the records that models, keys,
// signatures and scores depend on: the algorithm, the lexicons, the weights and
// the Unicode tables. Data derived under another fingerprint must not be decoded.
func Fingerprint() uint64 { return fingerprint() }

var fingerprint = sync.OnceValue(func() uint64 {
	return xxhash.Sum64(fmt.Appendln(nil, algorithmVersion, lexicon.Fingerprint(), xxhash.Sum64(classify.ShippedBytes), textnorm.Fingerprint()))
})
