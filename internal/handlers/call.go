package handlers

import (
	"context"
	"time"

	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/form"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/tensorio"
)

// A call is a request on a worker. Its methods decode fields. After the first
// failure they do nothing, and decoded returns that failure.
type call struct {
	*request
	ctx  context.Context
	task *engine.Task
	team par.Team
	err  error

	start  time.Time // of the current stage
	timing timing

	graph     *graph.Graph
	source    *engine.Source
	weight    string // the column or attribute of a graph file that became the weight
	unordered bool   // the caller cannot know the order of the graph's nodes
	results   []tensorio.Array
}

// decoded ends the decoding stage.
func (c *call) decoded() error {
	c.lap(&c.timing.Decode)
	par.Report(c.ctx, "compute", 0)
	return c.err
}

// lap adds the time since the last lap to stage, or to Queue where it was spent waiting for a worker.
func (c *call) lap(stage *time.Duration) {
	now, queued := time.Now(), c.task.Queued()
	*stage += max(0, now.Sub(c.start)-(queued-c.timing.Queue))
	c.start, c.timing.Queue = now, queued
}

func (c *call) fail(code fault.Code, field, format string, args ...any) {
	if c.err == nil {
		c.err = fault.New(code, field, format, args...)
	}
}

// need returns a field that must be there, or nil after a failure.
func (c *call) need(name string) *form.Field {
	field := c.form.Get(name)
	if field == nil {
		c.fail(fault.Invalid, name, "the field %q is missing; %s needs it", name, c.op.name)
	}
	if c.err != nil {
		return nil
	}
	return field
}

func (c *call) has(name string) bool { return c.form.Get(name) != nil }

// optional decodes a field, or returns fallback if it is absent.
func optional[T any](c *call, name string, fallback T) T {
	if !c.has(name) {
		return fallback
	}
	return required[T](c, name)
}

func required[T any](c *call, name string) (value T) {
	if field := c.need(name); field != nil {
		c.err = field.Decode(c.ctx, &value)
	}
	return value
}

// count decodes a whole number from 1 to most.
func (c *call) count(name string, fallback, most int) int {
	n := optional(c, name, fallback)
	if c.has(name) && (n < 1 || n > most) {
		c.fail(fault.Invalid, name, "%s is %d; use 1 to %d", name, n, most)
	}
	return n
}

// result marks a borrowed matrix as the reply's, and shapes it as a vector if like is one.
func result[T dense.Float](c *call, m dense.Matrix[T], like *tensorio.Table) tensorio.Array {
	a := tensorio.Of(m.Data, m.Rows, m.Cols)
	a.Shape = a.Shape[:len(like.Shape)]
	c.results = append(c.results, a)
	return a
}

func (c *call) recycle() {
	for _, a := range c.results {
		memory.Return(a.F64)
		memory.Return(a.F32)
	}
}
