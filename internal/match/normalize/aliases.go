package normalize

import "slices"

// MaxAcronymSize is the number of letters in the longest acronym.
const MaxAcronymSize = 8

// AppendAliasHashes appends hashes that other spellings of the name in c share,
// though they may share no token with it. The hashes have no class bits. They are:
//
//   - the hash of the acronym of a name of three or more words, which equals the hash of that acronym as a token;
//   - for each model number, the hashes of its digits with the letter on either side,
//     which are the same for DSC-H400, DSC H 400 and H400BK.
func (r *Record) AppendAliasHashes(dst []uint32, c *Cell) []uint32 {
	tokens := r.TokensOf(c)
	var buffer [MaxAcronymSize]byte
	acronym, phraseStarts := buffer[:0], r.Payload(c, 0)
	for i, t := range tokens {
		if i > 0 && phraseStarts>>i&1 != 0 {
			break
		}
		if t.Class() == ClassCommon && t.Size <= 3 {
			continue
		}
		if t.IsNumeric() || t.Class() == ClassGram || len(acronym) == MaxAcronymSize {
			acronym = nil
			break
		}
		acronym = append(acronym, r.Text[t.Offset])
	}
	if len(acronym) >= 3 {
		dst = append(dst, Hash32(acronym))
	}
	for _, t := range tokens {
		if t.Class() != ClassCode {
			continue
		}
		text := r.TokenText(t)
		start := slices.IndexFunc(text, IsDigit)
		if start < 0 {
			continue
		}
		end := start + leadingDigits(text[start:])
		if start > 0 && end-start >= 2 {
			dst = append(dst, Hash32(text[start-1:end]))
		}
		if end < len(text) && end-start >= 2 {
			dst = append(dst, Hash32(text[start:end+1]))
		}
	}
	return dst
}
