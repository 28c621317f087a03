package engine

import "github.com/erdb/erdb/internal/store/catalog"

// Key names a record. IDs need only be unique within a Source, which may be empty.
type Key struct {
	Source string `json:"source,omitempty"`
	ID     string `json:"id"`
}

// String is the address that DB.Resolve reads: [SOURCE:]ID.
func (k Key) String() string { return catalog.Key(k).String() }

// Field is one value of a record. An empty value and a missing field are the same.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Record is one row of the host's data.
//
// An empty ID or Source is taken from the field that Options.IDColumn or
// Options.SourceColumn names. A record that comes back from the store has one
// field for each of DB.Columns, in that order.
type Record struct {
	ID     string  `json:"id"`
	Source string  `json:"source,omitempty"`
	Fields []Field `json:"fields"`
}

// Key is the record's name in the store.
func (r Record) Key() Key { return Key{Source: r.Source, ID: r.ID} }

// Get returns the value of the named field, or "".
func (r Record) Get(name string) string {
	for _, f := range r.Fields {
		if f.Name == name {
			return f.Value
		}
	}
	return ""
}

// ClusterID names a cluster for as long as it lives. It is never given to another
// cluster, but returns if the link that retired it is withdrawn.
type ClusterID uint64

// Placement says where a record stands.
type Placement struct {
	Cluster     ClusterID `json:"cluster_id"`
	ClusterSize int       `json:"cluster_size"`
	// Confidence, from 0 to 1, is how sure the store was of this placement
	// when it last repaired the cluster.
	Confidence float64 `json:"confidence"`
}

// Member is a stored record and its placement.
type Member struct {
	Record
	Placement
}

// Cluster is the records taken for one real-world thing, in arrival order.
type Cluster struct {
	ID      ClusterID `json:"cluster_id"`
	Members []Member  `json:"members"`
}

// Match is a stored record that is like the one asked about.
type Match struct {
	Member
	// Score is a match probability under Auto, and otherwise a similarity.
	Score float64 `json:"score"`
}
