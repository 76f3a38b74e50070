package progress

import (
	"context"
	"sync"
)

// A Relay keeps the last reports of work that may get its watcher later.
type Relay struct {
	mu         sync.Mutex
	to         context.Context // nil until Connect
	stage      string
	done       float64
	epoch      int
	validation *float64
}

// Watch returns a context whose reports go to the relay.
func (r *Relay) Watch(ctx context.Context) context.Context {
	ctx = WatchEpochs(ctx, func(epoch int, validation *float64) {
		r.pass(func() { r.epoch, r.validation = epoch, validation })
	})
	return Watch(ctx, func(stage string, done float64) {
		r.pass(func() { r.stage, r.done = stage, done })
	})
}

// Connect passes the last reports, and all later ones, to whoever watches ctx.
func (r *Relay) Connect(ctx context.Context) { r.pass(func() { r.to = ctx }) }

func (r *Relay) pass(note func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	note()
	if r.to != nil {
		Report(r.to, r.stage, r.done)
		ReportEpoch(r.to, r.epoch, r.validation)
	}
}
