package normalize

// Profiler turns rows into profiles. It is scratch space for one goroutine.
type Profiler struct {
	schema *Schema
	Vocab  *Vocabulary
	arena  []uint64

	Scanner
	draft    Record
	name     personName
	scratch  []byte
	selected []Token
}

// NewProfiler returns a Profiler for the schema.
func NewProfiler(schema *Schema) *Profiler { return &Profiler{schema: schema, Vocab: LoadVocabulary()} }

// Reset lets the profiler reuse its memory. It invalidates the profiles that it made.
func (pr *Profiler) Reset() { pr.arena = pr.arena[:0] }

// Limits that keep a profile's offsets within 16 bits.
const (
	maxTokens     = 64      // in a cell
	maxRecordText = 8 << 10 // cells that would start later are left out
	maxTokenSize  = 120
)

// Profile prepares a row. The result holds no reference to it.
func (pr *Profiler) Profile(r Row) Profile {
	m, d := pr.schema, &pr.draft
	d.header = header{Source: r.Source}
	d.Marks, d.Cells, d.Tokens, d.Text = d.Marks[:0], d.Cells[:0], d.Tokens[:0], d.Text[:0]
	for i := range m.Columns {
		if m.Columns[i].Veto {
			d.Marks = append(d.Marks, pr.HashValue(i, ValueAt(r, i)))
		}
	}
	for i, value := range r.Values[:min(len(r.Values), len(m.Columns))] {
		if len(m.BirthColumns) > 0 && i == m.BirthColumns[0] {
			value = m.joinBirthDate(r)
		}
		if f := &m.Fields[i]; f.Role != RoleNone && len(d.Text) < maxRecordText && pr.ScanValue(i, value) {
			pr.addCell(i, f.Role)
		}
	}
	pr.addPerson(r)
	pr.addSurrogates(r)
	m.AssignBits(d)
	return pr.pack(d)
}

// ValueAt returns the row's value in a column, or "" if the row has no such column.
func ValueAt(r Row, column int) string {
	if column < 0 || column >= len(r.Values) {
		return ""
	}
	return r.Values[column]
}

// HashValue returns a hash of the normalised value of a column, or zero if it is blank.
func (pr *Profiler) HashValue(column int, value string) uint64 {
	if !pr.ScanValue(column, value) {
		return 0
	}
	d := &pr.draft
	pr.addCell(column, pr.schema.Columns[column].Kind.Role())
	var mark uint64
	if len(d.Cells) > 0 {
		mark = Hash64(d.TextOf(&d.Cells[0])) | 1
	}
	d.Cells, d.Tokens, d.Text = d.Cells[:0], d.Tokens[:0], d.Text[:0]
	return mark
}

func (pr *Profiler) pack(d *Record) Profile {
	h := d.header
	h.markCount, h.cellCount, h.tokenCount, h.textSize = uint16(len(d.Marks)), uint16(len(d.Cells)), uint16(len(d.Tokens)), uint16(len(d.Text))
	h.surrogateCount = uint8(len(d.Surrogates))
	size := headerWords + len(d.Marks) + cellWords*len(d.Cells) + len(d.Tokens) + (len(d.Text)+7)/8 + len(d.Surrogates)
	if cap(pr.arena)-len(pr.arena) < size+1 { // the extra word keeps empty views inside the block
		pr.arena = make([]uint64, 0, max(size+1, min(2*cap(pr.arena), 1<<17), 256))
	}
	p := Profile(pr.arena[len(pr.arena):][:size])
	pr.arena = pr.arena[:len(pr.arena)+size]
	p[size-1-len(d.Surrogates)] = 0
	view[header](p, 1)[0] = h
	var out Record
	out.Open(p)
	copy(out.Marks, d.Marks)
	copy(out.Cells, d.Cells)
	copy(out.Tokens, d.Tokens)
	copy(out.Text, d.Text)
	copy(out.Surrogates, d.Surrogates)
	return p
}

// joinBirthDate writes the parts of a date of birth as one value.
func (sch *Schema) joinBirthDate(r Row) string {
	year, month, day := ValueAt(r, sch.BirthColumns[0]), ValueAt(r, sch.BirthColumns[1]), ValueAt(r, sch.BirthColumns[2])
	if len(year) < 4 || month == "" {
		return year
	}
	return year + "-" + month + "-" + day
}
