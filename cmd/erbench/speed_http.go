package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/httpapi"
)

// caller is an HTTP client of a store that this process serves on loopback.
type caller struct {
	*bench
	db     *engine.DB
	client *http.Client
	root   string
}

func httpCase(name string, measure engine.Measure, run func(caller, *meter) error) speedCase {
	return speedCase{name: "http/" + name, against: "api/" + name, run: onStore(measure, func(b *bench, m *meter, db *engine.DB) error {
		handler, err := httpapi.New(db, httpapi.Options{})
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(b.ctx)
		served := make(chan error)
		go func() { served <- httpapi.Serve(ctx, listener, handler) }()
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
		err = run(caller{b, db, client, "http://" + listener.Addr().String()}, m)
		client.CloseIdleConnections()
		stop()
		return errors.Join(err, <-served)
	})}
}

// call makes a request, reads the whole answer, and fails unless it is a success.
func (c caller) call(method, path string, body []byte) error {
	request, err := http.NewRequestWithContext(c.ctx, method, c.root+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return errors.Join(err, response.Body.Close())
}

func (c caller) get(path string) error { return c.call(http.MethodGet, path, nil) }

func jsonObject(fields map[string]string) []byte {
	body, _ := json.Marshal(fields) // Strings always encode.
	return body
}

func jsonRecord(r engine.Record) []byte {
	fields := map[string]string{"id": r.ID}
	for _, f := range r.Fields {
		fields[f.Name] = f.Value
	}
	return jsonObject(fields)
}

func (c caller) match(r engine.Record) error {
	return c.call(http.MethodPost, "/v1/match", jsonRecord(r))
}

func (c caller) add(records ...engine.Record) error {
	objects := make([][]byte, len(records))
	for i, r := range records {
		objects[i] = jsonRecord(r)
	}
	return c.call(http.MethodPost, "/v1/records", fmt.Appendf(nil, "[%s]", bytes.Join(objects, []byte(","))))
}

func httpReadCases() []speedCase {
	return []speedCase{
		httpCase("health", engine.Auto, func(c caller, m *meter) error {
			return m.each(c.calls(), func(int) error { return c.get("/healthz") })
		}),
		httpCase("match", engine.Auto, func(c caller, m *meter) error {
			queries := c.queries(c.calls())
			return m.each(len(queries), func(i int) error { return c.match(queries[i]) })
		}),
		httpCase("record", engine.Auto, func(c caller, m *meter) error {
			return m.each(c.calls(), func(i int) error { return c.get("/v1/records/" + c.key(i).ID) })
		}),
		httpCase("cluster", engine.Auto, func(c caller, m *meter) error {
			ids, err := c.clusterIDs(c.db)
			if err != nil {
				return err
			}
			return m.each(len(ids), func(i int) error { return c.get(fmt.Sprintf("/v1/clusters/%d", ids[i])) })
		}),
		httpCase("explain", engine.Auto, func(c caller, m *meter) error {
			return m.each(c.calls(), func(i int) error { return c.get("/v1/explain?left=" + c.key(i).ID + "&right=" + c.key(i+1).ID) })
		}),
		httpCase("changes-page", engine.Auto, func(c caller, m *meter) error {
			return m.each(20, func(i int) error { return c.get(fmt.Sprintf("/v1/changes?since=%d", i)) })
		}),
	}
}

func httpWriteCases() []speedCase {
	return []speedCase{
		httpCase("add", engine.Auto, func(c caller, m *meter) error {
			records := c.fresh(c.calls())
			return m.each(len(records), func(i int) error { return c.add(records[i]) })
		}),
		httpCase("add-batch", engine.Auto, func(c caller, m *meter) error {
			records := c.fresh(c.batch())
			return m.once(len(records), func() error { return c.add(records...) })
		}),
		httpCase("delete", engine.Auto, func(c caller, m *meter) error {
			keys := c.doomed(max(c.calls()/2, 2))
			return m.each(len(keys), func(i int) error { return c.call(http.MethodDelete, "/v1/records/"+keys[i].ID, nil) })
		}),
		httpCase("load", engine.Auto, mixedLoad),
	}
}

func httpSearch(c caller, m *meter) error {
	queries := c.queries(c.calls())
	return m.each(len(queries), func(i int) error {
		return c.call(http.MethodPost, "/v1/search", jsonObject(map[string]string{"text": textOf(queries[i])}))
	})
}

// mixedLoad has each client match a record and then add it, again and again. It
// fails on any error, or if a record whose add succeeded is not in the store.
func mixedLoad(c caller, m *meter) error {
	var took [clients][]time.Duration
	nth := func(client, n int) engine.Record { return c.spare(c.sparesUsed + n*clients + client) }
	err := m.once(0, func() error {
		var group errgroup.Group
		end := time.Now().Add(c.flags.duration)
		for client := range clients {
			group.Go(func() error {
				for n := 0; n == 0 || time.Now().Before(end); n++ {
					r, start := nth(client, n), time.Now()
					if err := c.match(r); err != nil {
						return err
					}
					matched := time.Now()
					if err := c.add(r); err != nil {
						return err
					}
					took[client] = append(took[client], matched.Sub(start), time.Since(matched))
				}
				return nil
			})
		}
		return group.Wait()
	})
	if err != nil {
		return err
	}
	most := 0
	for client, calls := range took {
		most = max(most, len(calls)/2)
		for n := range len(calls) / 2 {
			if _, err := c.db.Record(c.ctx, nth(client, n).Key()); err != nil {
				return fmt.Errorf("a write was lost: %w", err)
			}
		}
	}
	c.sparesUsed += most * clients
	all := slices.Concat(took[:]...)
	m.setItems(len(all))
	m.setLatencies(all)
	m.Note = fmt.Sprintf("%d clients; all %d adds found", clients, len(all)/2)
	return nil
}
