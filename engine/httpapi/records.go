package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/erdb/erdb/engine"
)

// readRecords reads a body of records. list says whether they were in an array.
func (s *server) readRecords(r *http.Request) (records []engine.Record, list bool, err error) {
	body, err := readBody(r)
	if err != nil {
		return nil, false, err
	}
	objects, list, err := flatten(body)
	shaper := newShaper(s.db, r)
	records = make([]engine.Record, len(objects))
	for i, fields := range objects {
		records[i] = shaper.record(fields)
	}
	return records, list, err
}

type recordList[T any] struct {
	Records []T `json:"records"`
}

func (s *server) addRecords(r *http.Request) (answer recordList[engine.Result], err error) {
	records, _, err := s.readRecords(r)
	if err == nil && len(records) > 0 {
		answer.Records, err = s.db.Add(r.Context(), records...)
	}
	answer.Records = listed(answer.Records)
	return answer, err
}

// key reads an address. With the source parameter it is a bare id, and
// otherwise [SOURCE:]ID.
func (s *server) key(r *http.Request, address, sourceParameter string) (engine.Key, error) {
	if r.Form.Has(sourceParameter) {
		return engine.Key{Source: r.Form.Get(sourceParameter), ID: address}, nil
	}
	return s.db.Resolve(r.Context(), address)
}

// readRecordKey reads a record's address from the path or from the id
// parameter, which is for ids that clients remove from a path, such as "..".
func (s *server) readRecordKey(r *http.Request) (engine.Key, error) {
	address := cmp.Or(r.PathValue("id"), r.Form.Get("id"))
	if address == "" {
		return engine.Key{}, badRequestf("name a record, as in /v1/records/ID or /v1/records?id=ID")
	}
	return s.key(r, address, "source")
}

func (s *server) getRecord(r *http.Request) (m member, err error) {
	key, err := s.readRecordKey(r)
	if err == nil {
		m.Member, err = s.db.Record(r.Context(), key)
	}
	return m, err
}

type deletion struct {
	Deleted engine.Key `json:"deleted"`
}

func (s *server) deleteRecord(r *http.Request) (deletion, error) {
	key, err := s.readRecordKey(r)
	if err != nil {
		return deletion{}, err
	}
	n, err := s.db.Delete(r.Context(), key)
	if err == nil && n == 0 {
		err = fmt.Errorf("record %q: %w", key, engine.ErrNotFound)
	}
	return deletion{key}, err
}

type matchList struct {
	Matches []member `json:"matches"`
	// More says that a search has more matches than a list may hold.
	More bool `json:"more,omitempty"`
	// UnknownFields are those that no stored record has, which is often a misspelling.
	UnknownFields []string `json:"unknown_fields,omitempty"`
}

func newMatchList(matches []engine.Match) matchList {
	list := matchList{Matches: make([]member, len(matches))}
	for i := range matches {
		list.Matches[i] = member{matches[i].Member, &matches[i].Score}
	}
	return list
}

// readLimits reads the threshold and k parameters. Zero is one not given.
func readLimits(r *http.Request) (threshold float64, k int, err error) {
	if r.Form.Has("threshold") {
		if threshold, err = strconv.ParseFloat(r.Form.Get("threshold"), 64); err != nil || !(threshold > 0 && threshold <= 1) {
			return 0, 0, badRequestf("threshold must be a number above 0 and at most 1")
		}
	}
	k, err = whole(r, "k", 0, 1, maxList)
	return threshold, k, err
}

func (s *server) match(r *http.Request) (matchList, error) {
	threshold, k, err := readLimits(r)
	if err != nil {
		return matchList{}, err
	}
	records, list, err := s.readRecords(r)
	switch {
	case err != nil:
		return matchList{}, err
	case list:
		return matchList{}, badRequestf(`send one record, such as {"name": "Ann Lee"}, and not an array`)
	}
	var names []string
	for _, f := range records[0].Fields {
		if f.Name != "id" && f.Value != "" {
			names = append(names, f.Name)
		}
	}
	unknown := s.db.UnknownFields(names...)
	matches, err := s.db.Match(r.Context(), records[0], engine.MatchOptions{Threshold: threshold, K: k})
	if errors.Is(err, engine.ErrInvalid) && len(unknown) == len(names) { // unknown_fields reports it
		err = nil
	}
	answer := newMatchList(matches)
	answer.UnknownFields = unknown
	return answer, err
}

type typedText struct {
	Text string `json:"text"`
}

// readText reads what a person typed. It travels in the body, since proxies log URLs.
func readText(r *http.Request) (string, error) {
	const example = `{"text": "ann lee"}`
	body, err := readJSON[typedText](r, example)
	if err == nil && body.Text == "" {
		err = badRequestf("there is no text; send JSON such as %s", example)
	}
	return body.Text, err
}

// isIndexedSearch reports whether the store's index is sure to answer a search request.
func isIndexedSearch(settings engine.Settings, r *http.Request) bool {
	threshold, k, err := readLimits(r)
	isDefault := func(parameter, stored string) bool { return cmp.Or(r.Form.Get(parameter), stored) == stored }
	return err == nil && settings.Measure != engine.Auto && settings.Index != engine.MinHash &&
		isDefault("measure", string(settings.Measure)) && isDefault("tokens", settings.Tokens) &&
		(threshold >= settings.Threshold || threshold == 0 && k == 0)
}

func (s *server) search(r *http.Request) (matchList, error) {
	options := engine.SearchOptions{Measure: engine.Measure(r.Form.Get("measure")), Tokens: r.Form.Get("tokens")}
	text, err := readText(r)
	if err == nil {
		options.Threshold, options.K, err = readLimits(r)
	}
	if err != nil {
		return matchList{}, err
	}
	if options.K == 0 && options.Threshold > 0 {
		options.K = maxList + 1 // a low threshold would load the whole store
	}
	matches, err := s.db.Search(r.Context(), text, options)
	answer := newMatchList(matches[:min(len(matches), maxList)])
	answer.More = len(matches) > maxList
	return answer, err
}

func (s *server) find(r *http.Request) (answer recordList[member], err error) {
	limit, err := whole(r, "limit", defaultList, 1, maxList)
	if err != nil {
		return answer, err
	}
	text, err := readText(r)
	if err != nil {
		return answer, err
	}
	found, err := s.db.Find(r.Context(), text, limit)
	return recordList[member]{members(found)}, err
}

type clusterPage struct {
	ID      engine.ClusterID `json:"cluster_id"`
	Size    int              `json:"cluster_size"`
	Members []member         `json:"members"`
}

func clusterID(r *http.Request) (engine.ClusterID, error) {
	id, err := strconv.ParseUint(r.PathValue("id"), 10, 64)
	if err != nil {
		return 0, badRequestf("a cluster's id is a whole number")
	}
	return engine.ClusterID(id), nil
}

func (s *server) getCluster(r *http.Request) (clusterPage, error) {
	offset, err := whole(r, "offset", 0, 0, math.MaxInt32)
	if err != nil {
		return clusterPage{}, err
	}
	limit, err := whole(r, "limit", math.MaxInt32, 1, math.MaxInt32)
	if err != nil {
		return clusterPage{}, err
	}
	id, err := clusterID(r)
	if err != nil {
		return clusterPage{}, err
	}
	c, err := s.db.Cluster(r.Context(), id)
	rest := c.Members[min(offset, len(c.Members)):]
	return clusterPage{c.ID, len(c.Members), members(rest[:min(limit, len(rest))])}, err
}

type changePage struct {
	Changes []engine.Change `json:"changes"`
	// Next is the since of the following request.
	Next uint64 `json:"next"`
	More bool   `json:"more"`
}

func (s *server) changes(r *http.Request) (changePage, error) {
	since, err := whole[uint64](r, "since", 0, 0, math.MaxUint64)
	if err != nil {
		return changePage{}, err
	}
	limit, err := whole(r, "limit", maxList, 1, maxList)
	if err != nil {
		return changePage{}, err
	}
	page := changePage{Changes: []engine.Change{}, Next: since}
	for change, err := range s.db.Changes(r.Context(), since) {
		if page.More = len(page.Changes) == limit; page.More || err != nil {
			return page, err
		}
		page.Changes, page.Next = append(page.Changes, change), change.Cursor()
	}
	return page, nil
}
