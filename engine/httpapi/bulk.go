package httpapi

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"net/http"
	"strconv"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
)

// listBulkRoutes returns the routes that read or write a whole store.
func (s *server) listBulkRoutes() []route {
	const get, post = http.MethodGet, http.MethodPost
	golden := []string{survivorshipParameter, "provenance"}
	return []route{
		{post, "/v1/import", asJSON(s.importRecords), streams, []string{"source", "sync", "max_delete_percent"}},
		{get, "/v1/export", streamJSONLines(s.exportRecords), streams, nil},
		{get, "/v1/net-changes", streamJSONLines(s.exportNetChanges), streams, []string{"since"}},
		{get, "/v1/golden", streamJSONLines(s.exportGolden), streams, golden},
		{get, "/v1/clusters/{id}/golden", asJSON(s.getGolden), returnsList, golden},
		{post, "/v1/match/batch", asJSON(s.matchBatch), returnsList, []string{"source", "threshold", "k"}},
		{post, "/v1/compact", s.limitBody(asJSON(s.compact)), streams, []string{"trim_changes"}},
		{post, "/v1/recluster", s.limitBody(asJSON(s.recluster)), streams, nil},
		{post, remote.Path + "{method}", s.serveCall, streams, nil},
	}
}

func (s *server) serveCall(w http.ResponseWriter, r *http.Request) error {
	remote.Handler{Store: remote.Local{DB: s.db}, Name: s.options.Title, MaxValueBytes: s.options.MaxBodyBytes}.ServeHTTP(w, r)
	return nil
}

func readBoolean(r *http.Request, name string) (bool, error) {
	if !r.Form.Has(name) {
		return false, nil
	}
	value, err := strconv.ParseBool(r.Form.Get(name))
	if err != nil {
		return false, badRequestf("%s must be true or false", name)
	}
	return value, nil
}

func (s *server) importRecords(r *http.Request) (summary engine.SyncSummary, err error) {
	isSnapshot, err := readBoolean(r, "sync")
	if err != nil {
		return summary, err
	}
	options := engine.SyncOptions{Sources: r.Form["source"]}
	if r.Form.Has("max_delete_percent") {
		percent, err := strconv.ParseFloat(r.Form.Get("max_delete_percent"), 64)
		if err != nil || !(percent >= 0 && percent <= 100) || !isSnapshot {
			return summary, badRequestf("max_delete_percent must be a number from 0 to 100, and needs sync=true")
		}
		if options.MaxDeletePercent = percent; percent == 0 {
			options.MaxDeletePercent = -1
		}
	}
	if isSnapshot {
		return s.db.Sync(r.Context(), s.readRecordLines(r), options)
	}
	summary.Summary, err = s.db.Import(r.Context(), s.readRecordLines(r), options.ImportOptions)
	return summary, err
}

// readRecordLines yields the records of a JSON Lines body.
func (s *server) readRecordLines(r *http.Request) iter.Seq2[engine.Record, error] {
	return func(yield func(engine.Record, error) bool) {
		if err := rejectEncodedBody(r); err != nil {
			yield(engine.Record{}, err)
			return
		}
		shaper, lines, index := newShaper(s.db, r), bufio.NewScanner(r.Body), 0
		lines.Buffer(nil, int(min(s.options.MaxBodyBytes, math.MaxInt32)))
		for lines.Scan() && lines.Err() == nil {
			line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
			if len(line) == 0 {
				continue
			}
			objects, isList, err := flatten(line)
			if rejected, ok := errors.AsType[*engine.RecordError](err); ok && !isList {
				err = rejected.Err
			} else if err != nil || isList {
				err = fmt.Errorf("%w: each line must be one JSON object", engine.ErrInvalid)
			}
			if err != nil {
				yield(engine.Record{}, &engine.RecordError{Index: index, Err: err})
				return
			}
			if index++; !yield(shaper.record(objects[0]), nil) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(engine.Record{}, &engine.RecordError{Index: index, Err: fmt.Errorf("%w: more than %d bytes in a line", engine.ErrLimit, s.options.MaxBodyBytes)})
		} else if err != nil {
			yield(engine.Record{}, classifyBodyError(err))
		}
	}
}

func (s *server) exportRecords(r *http.Request, write func(any) error) error {
	for m, err := range s.db.Records(r.Context()) {
		if err == nil {
			err = write(member{Member: m})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// exportNetChanges ends with a line that has only the next since.
func (s *server) exportNetChanges(r *http.Request, write func(any) error) error {
	since, err := whole[uint64](r, "since", 0, 0, math.MaxUint64)
	if err != nil {
		return err
	}
	next, err := s.db.NetChanges(r.Context(), since, func(c engine.NetChange) error { return write(c) })
	if err != nil {
		return err
	}
	return write(map[string]uint64{"next": next})
}

type batchMatches struct {
	Results []matchList `json:"results"`
}

func (s *server) matchBatch(r *http.Request) (answer batchMatches, err error) {
	threshold, k, err := readLimits(r)
	if err != nil {
		return answer, err
	}
	records, _, err := s.readRecords(r)
	if err != nil {
		return answer, err
	}
	const defaultK, maxMatches = 10, 10 * maxList
	if len(records)*max(k, defaultK) > maxMatches {
		return answer, fmt.Errorf("%w: the records times k exceed %d; send fewer records at a time", engine.ErrLimit, maxMatches)
	}
	results, err := s.db.MatchAll(r.Context(), records, engine.MatchOptions{Threshold: threshold, K: k})
	answer.Results = make([]matchList, len(results))
	for i, matches := range results {
		answer.Results[i] = newMatchList(matches)
	}
	return answer, err
}

// readOptionalJSON is readJSON for a body that may be absent.
func readOptionalJSON[T any](r *http.Request, example string) (value T, err error) {
	if r.ContentLength == 0 {
		return value, nil
	}
	return readJSON[T](r, example)
}

func (s *server) compact(r *http.Request) (stats, error) {
	trimChanges, err := whole[uint64](r, "trim_changes", 0, 0, math.MaxUint64)
	if err == nil {
		_, err = readOptionalJSON[struct{}](r, "{}")
	}
	if err == nil {
		err = s.db.Compact(r.Context(), engine.CompactOptions{TrimChanges: trimChanges})
	}
	if err != nil {
		return stats{}, err
	}
	return s.stats(r)
}

func (s *server) recluster(r *http.Request) (stats, error) {
	tuning, err := readOptionalJSON[engine.Tuning](r, `{"threshold": 0.9, "veto": ["birth_date"]}`)
	if err == nil {
		err = s.db.Recluster(r.Context(), tuning)
	}
	if err != nil {
		return stats{}, err
	}
	return s.stats(r)
}
