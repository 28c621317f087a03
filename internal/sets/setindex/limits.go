package setindex

import (
	"fmt"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/mtree"
)

// A session holds its keys in memory, which matters only under the significant
// index. A batch should have batchKeys of them, and may have twice that.
const batchKeys = 1 << 23

// significantKeys is 0 under any other index.
func (x *Index) significantKeys(tokens int) int {
	if scheme, ok := x.scheme.(featureindex.Significant); ok {
		return scheme.Keys(tokens, x.config.Rule)
	}
	return 0
}

func (x *Index) countTokens(values []string) int {
	distinct := map[string]bool{}
	for _, value := range values {
		x.config.Tokens.Each(value, func(t []byte) { distinct[string(t)] = true })
	}
	return len(distinct)
}

// Validate refuses a record that has too many tokens for the index.
func (x *Index) Validate(values []string) error {
	if x.config.Index == Adaptive || x.config.Index == MinHash {
		return nil
	}
	return x.fits(x.countTokens(values))
}

func (x *Index) fits(tokens int) error {
	if x.significantKeys(tokens) > featureindex.MaxSignificantKeys {
		return fmt.Errorf("a record of %d tokens has more than the %d subkeys that the significant index allows: use the adaptive index or a higher threshold", tokens, featureindex.MaxSignificantKeys)
	}
	if limit := maxTreeTokens(x.config.PageSize); x.scheme == nil && tokens > limit {
		return fmt.Errorf("%w: the record has %d tokens and the limit is %d: use the adaptive index", mtree.ErrTooLarge, tokens, limit)
	}
	return nil
}

// BatchSize says how many of n records, from the first, one session should take.
func (x *Index) BatchSize(n int, values func(i int) []string) int {
	for i, keys := 0, 0; i < n && x.config.Index == Significant; i++ {
		if keys += x.significantKeys(x.countTokens(values(i))); keys > batchKeys {
			return i + 1
		}
	}
	return n
}

func (x *Index) fitsBatch(sets []featureindex.Set) error {
	for i, keys := 0, 0; i < len(sets) && x.config.Index == Significant; i++ {
		if keys += x.significantKeys(len(sets[i].Tokens)); keys > 2*batchKeys {
			return fmt.Errorf("the records have over %d significant subkeys between them: write %d or fewer at a time", 2*batchKeys, 2*batchKeys/featureindex.MaxSignificantKeys)
		}
	}
	return nil
}
