package servertest

import (
	"context"
	"log/slog"
	"net/http/httptest"
	"time"

	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/handlers"
	"github.com/eigenserve/eigenserve/internal/jobs"
	"github.com/eigenserve/eigenserve/internal/store"
)

// An Embedded server runs in the test's own process, where the test can
// replace its solver and the race detector sees it.
type Embedded struct {
	Endpoint
	*handlers.Server
	http *httptest.Server
}

// Embed starts a server with two workers and a store in memory. adjust may be nil.
func Embed(adjust func(*engine.Config, *handlers.Config)) *Embedded {
	objects, err := store.Open(context.Background(), "memory")
	if err != nil {
		panic(err)
	}
	log := slog.New(slog.DiscardHandler)
	inner := engine.Config{Store: objects, Log: log, Workers: 2, Queue: 256, Memory: 1 << 30}
	outer := handlers.Config{Log: log, Version: "test", CheckHost: true, MaxBody: 1 << 30, ClientTimeout: time.Minute}
	if adjust != nil {
		adjust(&inner, &outer)
	}
	outer.Engine = engine.New(inner)
	outer.Jobs = jobs.New(jobs.Config{Store: outer.Engine.Store(), Log: log, Limit: inner.Queue, TTL: time.Hour})
	e := &Embedded{Server: handlers.New(outer)}
	e.http = httptest.NewServer(e.Server)
	e.URL = e.http.URL
	return e
}

// Close stops the server and whatever it still runs.
func (e *Embedded) Close() {
	e.http.CloseClientConnections()
	e.http.Close()
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	e.Jobs.Close(ctx)
	e.Engine.Close(ctx)
}
