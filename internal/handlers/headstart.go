package handlers

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/eigenserve/eigenserve/internal/ops/reply"
	"github.com/eigenserve/eigenserve/internal/work/par"
	"github.com/eigenserve/eigenserve/internal/work/progress"
)

// A headStart is a request that runs for a caller who waits, and that becomes a job, losing no work, if the wait runs out.
// It stays on the handler's goroutine: moving to another adds a tenth to a call of a few milliseconds.
type headStart struct {
	*request
	progress progress.Relay
	cancel   context.CancelCauseFunc

	settle   sync.Once // The wait runs out, or else the work or the caller's patience ends first.
	accepted bool

	takenOver bool                 // by the job's first try
	saver     chan reply.Responder // of that try
	ended     chan error
}

// answerOrStartJob answers within wait, or else accepts a job. If no job can start, the caller goes on waiting.
func (r *request) answerOrStartJob(x *exchange, wait time.Duration) (inBackground bool, err error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	h := &headStart{request: r, cancel: cancel, saver: make(chan reply.Responder, 1), ended: make(chan error, 1)}
	defer time.AfterFunc(wait, func() { h.settle.Do(func() { h.startJob(x) }) }).Stop()
	defer context.AfterFunc(x.request.Context(), func() {
		if !h.isJob() {
			cancel(nil)
		}
	})()
	ctx = h.progress.Watch(ctx)
	progress.Report(ctx, "queue", 0)
	var t timing
	err = par.Guard(func() error {
		return r.runApart(ctx, &t, func(head reply.Head, write func(io.Writer) error) error {
			if !h.isJob() {
				x.timing = t
				return x.respond(head, write)
			}
			return (<-h.saver)(head, write)
		})
	})
	if h.isJob() {
		h.ended <- err
		return true, nil
	}
	x.timing = t
	return false, err
}

// isJob settles that the request is none, unless it is one already.
func (h *headStart) isJob() bool {
	h.settle.Do(func() {})
	return h.accepted
}

func (h *headStart) startJob(x *exchange) {
	_ = par.Guard(func() error {
		job, err := h.server.Jobs.Start(x.request.Context(), h.op.Name, h)
		if h.accepted = err == nil; h.accepted {
			x.answerEarly(func() error { return x.acceptJob(job) })
		}
		return nil
	})
}

// Run takes over the work that is under way. A further try starts afresh.
func (h *headStart) Run(ctx context.Context, save func(func(io.Writer) error) error) error {
	if h.takenOver {
		return h.request.Run(ctx, save)
	}
	h.takenOver = true
	progress.Report(ctx, "compute", 0)
	h.progress.Connect(ctx)
	defer context.AfterFunc(ctx, func() { h.cancel(context.Cause(ctx)) })()
	h.saver <- saving(save)
	return <-h.ended
}
