package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/erdb/erdb/engine"
)

// metrics has a registry of its own, so handlers never clash with each other or
// with their host. Labels are route patterns, never anything a client sent.
type metrics struct {
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	handler   http.Handler
}

func newMetrics(db *engine.DB) *metrics {
	m := &metrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "erdb_http_requests_total", Help: "Requests answered.",
		}, []string{"method", "route", "code"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "erdb_http_request_duration_seconds", Help: "Time taken to answer a request.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .1, .25, 1, 10},
		}, []string{"method", "route"}),
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.requests, m.durations, storeCollector{db},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	return m
}

func (m *metrics) serve(w http.ResponseWriter, r *http.Request) error {
	m.handler.ServeHTTP(w, r)
	return nil
}

func (m *metrics) observer(rt route) func(status int, took time.Duration) {
	method, path := cmp.Or(rt.method, "other"), cmp.Or(rt.path, "other")
	return func(status int, took time.Duration) {
		m.requests.WithLabelValues(method, path, strconv.Itoa(status)).Inc()
		m.durations.WithLabelValues(method, path).Observe(took.Seconds())
	}
}

type storeMetric struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value float64
}

func storeMetrics(s engine.Stats) []storeMetric {
	gauge := func(name, help string, value uint64) storeMetric {
		return storeMetric{prometheus.NewDesc("erdb_"+name, help, nil, nil), prometheus.GaugeValue, float64(value)}
	}
	counter := func(name, help string, value uint64) storeMetric {
		m := gauge(name+"_total", help, value)
		m.kind = prometheus.CounterValue
		return m
	}
	return []storeMetric{
		gauge("records", "Records in the store.", s.Records),
		gauge("clusters", "Clusters, those of one record included.", s.Clusters),
		gauge("single_clusters", "Clusters of one record.", s.Singles),
		gauge("decisions", "Link and unlink decisions in force.", uint64(s.Decisions)),
		gauge("refit_pending_records", "Records that a refit has yet to revisit.", s.RefitPending),
		gauge("disk_bytes", "Size of the store's files.", uint64(s.DiskBytes)),
		counter("changes", "Newest number in the change feed.", s.LastChange),
		counter("comparisons", "Pairs of records compared.", s.Distances),
		counter("page_reads", "Pages read from the page file.", s.PageReads),
		counter("page_writes", "Pages written to the page file.", s.PageWrites),
		counter("blocks_loaded", "Blocks that Pebble loaded.", s.BlocksLoaded),
		counter("written_bytes", "Bytes that Pebble wrote.", s.BytesWritten),
		counter("syncs", "Files synced.", s.Syncs),
	}
}

var storeUp = prometheus.NewDesc("erdb_up", "Whether the store can be read.", nil, nil)

type storeCollector struct{ db *engine.DB }

func (c storeCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- storeUp
	for _, m := range storeMetrics(engine.Stats{}) {
		descs <- m.desc
	}
}

func (c storeCollector) Collect(out chan<- prometheus.Metric) {
	stats, err := c.db.Stats(context.Background())
	if err != nil {
		out <- prometheus.MustNewConstMetric(storeUp, prometheus.GaugeValue, 0)
		return
	}
	out <- prometheus.MustNewConstMetric(storeUp, prometheus.GaugeValue, 1)
	for _, m := range storeMetrics(stats) {
		out <- prometheus.MustNewConstMetric(m.desc, m.kind, m.value)
	}
}
