package normalize

import (
	"bytes"
	"slices"
)

const (
	minPhoneDigits = 7  // in a complete number
	maxPhoneDigits = 15 // by E.164
)

// HashedPhoneDigits is the number of final digits that the hash of a phone number covers. No country or trunk prefix changes them.
const HashedPhoneDigits = 8

// extensionWords precede the digits of an extension.
var extensionWords = []string{"x", "ext", "extn", "extension", "poste", "ramal", "dob"}

// addPhones adds a token for each phone number in the scanned value.
func (pr *Profiler) addPhones() {
	var buffer [maxItems]int32
	starts := buffer[:0]
	if len(pr.Plain) >= 2*minPhoneDigits {
		starts = pr.findPhoneStarts(starts)
	}
	if len(starts) < 2 {
		pr.addPhone(pr.withoutMask(pr.withoutPointZero()))
		return
	}
	for i, start := range starts[1:] {
		pr.addPhone(pr.Plain[starts[i]:start])
	}
	pr.addPhone(pr.Plain[starts[len(starts)-1]:])
}

// findPhoneStarts appends the offset in Plain of each number of a list, up to the capacity of starts.
func (pr *Profiler) findPhoneStarts(starts []int32) []int32 {
	isDialled := func(i int) bool {
		return pr.Segments[i].Has == HasDigit && (i == 0 || !slices.Contains(extensionWords, string(pr.Bytes(pr.Segments[i-1]))))
	}
	current, remaining := 0, 0 // digits in the current number, and after it
	for i, p := range pr.Segments {
		if isDialled(i) {
			remaining += p.size()
		}
	}
	for i, p := range pr.Segments {
		if !isDialled(i) {
			continue
		}
		tooLong := current+remaining > maxPhoneDigits
		delimited := p.startsPhrase || i > 0 && pr.Segments[i-1].Has != HasDigit || p.Separator == '/' && tooLong || current == remaining && p.Separator != '-'
		if len(starts) == 0 || current >= minPhoneDigits && remaining >= minPhoneDigits && (delimited || current >= 10 && tooLong && p.Separator != '-') {
			if len(starts) == cap(starts) {
				break
			}
			starts, current = append(starts, p.Offset), 0
		}
		current, remaining = current+p.size(), remaining-p.size()
	}
	return starts
}

// addPhone adds the digits of text before any extension.
func (pr *Profiler) addPhone(text []byte) {
	digits := pr.scratch[:0]
	for _, c := range text {
		if IsDigit(c) {
			digits = append(digits, c)
		} else if len(digits) >= minPhoneDigits {
			break
		}
	}
	pr.scratch = digits
	if digits = TrimZeros(digits[:min(len(digits), 30)]); len(digits) < 5 || isFiller(digits[max(0, len(digits)-7):]) || isFiller(digits) {
		return
	}
	pr.addHashed(digits, Hash32(digits[max(0, len(digits)-HashedPhoneDigits):])|ClassOpaque)
}

// emailDelimiters end an address in a list.
const emailDelimiters = " \t\r\n,;:|/<>[]()\""

// addEmails adds two tokens for each e-mail address in the scanned value.
func (pr *Profiler) addEmails() {
	mailbox, domain, ok := bytes.Cut(pr.Folded, []byte("@"))
	switch {
	case !ok:
		pr.addToken(pr.Plain, ClassOpaque)
	case bytes.IndexByte(domain, '@') < 0: // a space in a single address is a typo
		for i := len(mailbox) - 1; i >= 0; i-- {
			if mailbox[i] == '<' || mailbox[i] == ':' { // after a display name or a scheme
				mailbox = mailbox[i+1:]
				break
			}
		}
		pr.addEmail(mailbox, domain)
	default:
		for itemCount := 0; ok && itemCount < maxItems; itemCount++ {
			end := bytes.IndexAny(domain, emailDelimiters+"@")
			if end < 0 {
				end = len(domain)
			}
			if end > 0 && byteClass[domain[0]] != 0 {
				pr.addEmail(mailbox[bytes.LastIndexAny(mailbox, emailDelimiters)+1:], domain[:end])
			}
			mailbox, domain, ok = bytes.Cut(domain[end:], []byte("@"))
		}
	}
}

// addEmail adds a token for the mailbox, without dots or a +tag, and one for the domain.
func (pr *Profiler) addEmail(mailbox, domain []byte) {
	pr.scratch = appendPlain(pr.scratch[:0], mailbox, '+')
	mailboxSize := len(pr.scratch)
	pr.scratch = appendDomain(pr.scratch, domain)
	mailbox, domain = pr.scratch[:min(mailboxSize, maxTokenSize)], pr.scratch[mailboxSize:]
	hash := Hash32(mailbox)
	switch traits := pr.Vocab.Find(hash).Traits; {
	case len(mailbox) == 0, traits&IsPlaceholder != 0 && len(mailbox) > 2, string(mailbox) == "na", string(mailbox) == "no":
		return
	case traits&IsMailbox != 0:
		pr.addHashed(mailbox, hash|ClassCommon)
	default:
		pr.addHashed(mailbox, hash|ClassOpaque)
	}
	pr.addToken(domain, ClassOpaque)
}

// appendDomain is appendPlain for a domain, in which a hyphen is significant.
func appendDomain(dst, domain []byte) []byte {
	domain, _, _ = bytes.Cut(domain, []byte(";"))
	for label := range bytes.SplitAfterSeq(domain, []byte("-")) {
		if dst = appendPlain(dst, label, ';'); bytes.HasSuffix(label, []byte("-")) {
			dst = append(dst, '-')
		}
	}
	return dst
}

// appendPlain appends the letters and digits before stop, in lower case.
func appendPlain(dst, text []byte, stop byte) []byte {
	for _, c := range text {
		if k := byteClass[c]; k != 0 {
			dst = append(dst, c|(k&HasUpper)<<4)
		} else if c == stop {
			break
		}
	}
	return dst
}
