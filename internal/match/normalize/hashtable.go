package normalize

import "math/bits"

// HashTable maps non-zero hashes to numbers by open addressing. The zero table is empty.
type HashTable struct {
	Slots []Slot
	Count int
}

// Slot is an entry of a HashTable. It is empty if Key is zero.
type Slot struct{ Key, Value uint32 }

func (t *HashTable) firstIndex(key uint32) int {
	return int(uint64(key*0x9e3779b1) * uint64(len(t.Slots)) >> 32)
}

// Get returns the value of key, or zero if it is absent.
func (t *HashTable) Get(key uint32) uint32 {
	if len(t.Slots) == 0 {
		return 0
	}
	for i := t.firstIndex(key); ; i = (i + 1) & (len(t.Slots) - 1) {
		if s := t.Slots[i]; s.Key == key || s.Key == 0 {
			return s.Value
		}
	}
}

// Prefetch reads key's first slot without a branch, so that the cache misses of
// several keys overlap.
func (t *HashTable) Prefetch(key uint32) uint32 { return t.Slots[t.firstIndex(key)].Key }

// At inserts key if it is absent, and returns a pointer to its value that is valid until the next
// call.
func (t *HashTable) At(key uint32) *uint32 {
	if t.Count*2 >= len(t.Slots) {
		t.resize(max(16, 2*len(t.Slots)))
	}
	i := t.firstIndex(key)
	for t.Slots[i].Key != key && t.Slots[i].Key != 0 {
		i = (i + 1) & (len(t.Slots) - 1)
	}
	if t.Slots[i].Key == 0 {
		t.Slots[i].Key = key
		t.Count++
	}
	return &t.Slots[i].Value
}

// resize rehashes into size slots. size must be a power of two.
func (t *HashTable) resize(size int) {
	old := t.Slots
	t.Slots, t.Count = make([]Slot, size), 0
	for _, s := range old {
		if s.Key != 0 {
			*t.At(s.Key) = s.Value
		}
	}
}

// NewHashTable returns a table with capacity for n keys.
func NewHashTable(n int) HashTable { return HashTable{Slots: make([]Slot, 2<<bits.Len(uint(n)))} }
