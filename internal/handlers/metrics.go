package handlers

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/kernel"
)

type metrics struct {
	handler          http.Handler
	requests, stages *prometheus.HistogramVec
}

func newMetrics(s *Server) *metrics {
	registry := s.Engine.Metrics()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(prometheus.WrapRegistererWithPrefix("eigenserve_", registry))
	latency := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: engine.LatencyBuckets}, labels)
	}
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "jobs_active", Help: "Background jobs of this process."},
		func() float64 { return float64(s.Jobs.Active()) })
	auto.NewGauge(prometheus.GaugeOpts{
		Name: "build_info", Help: "The version and the vector instructions in use.",
		ConstLabels: prometheus.Labels{"version": s.Version, "kernels": kernel.Active()},
	}).Set(1)
	return &metrics{
		handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: latency("request_duration_seconds", "Time from a request's header to the end of its reply.", "route", "method", "code"),
		stages:   latency("stage_duration_seconds", "Time in each stage of an operation.", "route", "stage"),
	}
}

func (m *metrics) observe(route string, x *exchange) {
	total, t := time.Since(x.start), x.timing
	m.requests.WithLabelValues(route, methodLabel(x.request.Method), strconv.Itoa(x.status)).Observe(total.Seconds())
	if x.request.Method != http.MethodPost || x.status >= http.StatusAccepted {
		return
	}
	m.stages.WithLabelValues(route, "decode").Observe(t.Decode.Seconds())
	m.stages.WithLabelValues(route, "queue").Observe(t.Queue.Seconds())
	m.stages.WithLabelValues(route, "compute").Observe(t.Compute.Seconds())
	m.stages.WithLabelValues(route, "encode").Observe((total - t.Decode - t.Queue - t.Compute).Seconds())
}

// methodLabel keeps made-up methods from adding series.
func methodLabel(method string) string {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete:
		return method
	}
	return "other"
}
