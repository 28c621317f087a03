package compare

import (
	"bytes"
	"slices"

	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// checkMailboxes finds similar names whose difference is no typo, since each mailbox repeats its own
// spelling. It lowers the outcomes of both the name and the mailbox.
func (cp *Comparer) checkMailboxes(parts ...*Outcome) {
	at := slices.IndexFunc(cp.Pair.Outcomes, func(o Outcome) bool {
		return o.Role == normalize.RoleEmail && o.Level != LevelSame && o.Level != LevelMoved
	})
	if at < 0 {
		return
	}
	mail := &cp.Pair.Outcomes[at]
	p, q := cp.A.TokenText(cp.A.Tokens[mail.A.FirstToken]), cp.B.TokenText(cp.B.Tokens[mail.B.FirstToken])
	for i, o := range parts {
		if o.Level <= LevelVariant || o.Level == LevelInitial || o.Level == LevelCount || o.Level == LevelWithin && (i == 0 || o.A.TokenCount != o.B.TokenCount) {
			continue
		}
		s, t := cp.A.TextOf(o.A), cp.B.TextOf(o.B)
		if min(len(s), len(t)) >= 3 && bytes.Contains(p, s) && bytes.Contains(q, t) && (!bytes.Contains(p, t) || !bytes.Contains(q, s)) {
			o.Level, o.Bits = max(o.Level, LevelClash), o.Bits/3
			mail.Level, mail.Bits = max(mail.Level, LevelClash), min(mail.Bits, 2)
		}
	}
}

// MailHints says whether the names of each record occur in the other's mailbox.
type MailHints struct{ Given, Family, NotGiven float32 }

// FindMailHints returns the hints for the open pair. They help where a name is blank or misspelt on
// one side.
func (cp *Comparer) FindMailHints() (h MailHints) {
	columns := len(cp.model.Columns)
	for _, sides := range [2][2]*normalize.Record{{&cp.A, &cp.B}, {&cp.B, &cp.A}} {
		own, other := sides[0], sides[1]
		for i := range own.Cells {
			if cp.model.Fields[own.Cells[i].Field].Role != normalize.RoleEmail {
				continue
			}
			box := own.TokenText(own.Tokens[own.Cells[i].FirstToken])
			shows := func(r *normalize.Record, part int) (filled, found bool) {
				c := r.Find(columns + part)
				filled = c != nil && c.End-c.Offset >= 3
				return filled, filled && bytes.Contains(box, r.TextOf(c))
			}
			filled, found := shows(other, normalize.PartGiven)
			_, mine := shows(own, normalize.PartGiven)
			if found && mine && scalar.Conflict(cp.SexByName(own), cp.SexByName(other)) { // Danielle's mailbox does not speak for Daniel
				found = false
			}
			if found {
				h.Given = 1
			} else if filled && (mine || box[0] != other.Text[other.Find(columns+normalize.PartGiven).Offset]) {
				h.NotGiven += 0.5
			}
			if _, found := shows(other, normalize.PartFamily); found {
				h.Family = 1
			}
			break
		}
	}
	return h
}

// limitMailboxBits bounds the bits of two mailboxes that contain a name that the records share: only
// their domain and digits add information.
func (cp *Comparer) limitMailboxBits(mail *Outcome) float32 {
	if mail.A == nil || mail.B == nil {
		return mail.Bits
	}
	box := cp.A.TokenText(cp.A.Tokens[mail.A.FirstToken])
	for i := range cp.Pair.Outcomes {
		o := &cp.Pair.Outcomes[i]
		if !o.Role.In(normalize.GivenRole|normalize.FamilyRole) || !o.Level.Agrees() || o.A.End-o.A.Offset < 3 {
			continue
		}
		if bytes.Contains(box, cp.A.TextOf(o.A)) || o.B.End-o.B.Offset >= 3 && bytes.Contains(box, cp.B.TextOf(o.B)) {
			if mail.Level != LevelSame && mail.Level != LevelTypo {
				return 2
			}
			// The name may itself have been discounted for the mailbox; it must count once.
			family := &cp.Pair.Outcomes[len(cp.Pair.Outcomes)-1]
			return 9 + 3*float32(len(box)-len(bytes.TrimRight(box, "0123456789"))) + (family.Bits-family.ConditionalBits)*scalar.Indicator(family.Role == normalize.RoleFamily)
		}
	}
	return mail.Bits
}
