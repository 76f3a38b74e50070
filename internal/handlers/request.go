package handlers

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/form"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
)

// A request is an operation's input, read and split but not yet decoded.
type request struct {
	server  *Server
	id      string
	op      operation
	format  format
	graphID string // from the query
	form    *form.Form
	body    body
	account *memory.Account
	upload  time.Duration
}

// A head is what precedes the body of an operation's reply.
type head struct {
	Status      int    `json:"status"`
	ContentType string `json:"content_type"`
	Location    string `json:"location,omitzero"`
	Meta        string `json:"meta,omitzero"`
	length      int64  // 0 if it is not known
}

// A responder sends a reply to the client, or stores it for a job.
type responder func(h head, t timing, write func(io.Writer) error) error

func (s *Server) operate(op operation) handler {
	return func(x *exchange) error {
		ctx, account := s.Engine.Admit(x.request.Context())
		r := &request{server: s, id: x.id, op: op, account: account}
		inBackground := false
		defer func() {
			if !inBackground {
				r.Close()
			}
		}()
		if err := r.read(ctx, x); err != nil {
			return err
		}
		if !prefersAsync(x.request) {
			return r.run(ctx, x.respond)
		}
		job, err := s.Jobs.Start(ctx, op.name, r)
		if inBackground = err == nil; err != nil {
			return err
		}
		return x.acceptJob(job)
	}
}

func (r *request) read(ctx context.Context, x *exchange) (err error) {
	if r.format, err = negotiate(strings.Join(x.request.Header.Values("Accept"), ","), r.op.formats); err != nil {
		return err
	}
	query, err := readQuery(x.request, "graph")
	if err != nil {
		return err
	}
	r.graphID = query.Get("graph")
	if err := x.readBody(ctx, &r.body); err != nil {
		return err
	}
	r.form, err = form.Parse(ctx, x.request.Header.Get("Content-Type"), r.body.data)
	r.upload = time.Since(x.start)
	x.timing.Decode = r.upload
	switch {
	case err != nil || r.op.graph == graphOrBare && isBareGraph(r.form):
		return err
	case r.op.graph == noGraph:
		return r.form.Allow(r.op.fields)
	}
	return r.form.Allow(r.op.fields, graphFields)
}

// readQuery refuses parameters that would otherwise be ignored without a word.
func readQuery(r *http.Request, known ...string) (url.Values, error) {
	if r.URL.RawQuery == "" {
		return nil, nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.New(fault.Malformed, "", "the query %s is not name=value pairs joined by &", fault.Quote(r.URL.RawQuery))
	}
	others := maps.Clone(query)
	for _, name := range known {
		if len(query[name]) > 1 {
			return nil, fault.New(fault.Malformed, name, "the parameter comes twice; send it once")
		}
		delete(others, name)
	}
	for name := range others {
		return nil, fault.New(fault.UnknownField, "", "the URL takes only %s here; a field such as %s goes in the body", strings.Join(known, " and "), fault.Quote(name))
	}
	return query, nil
}

// run does the operation on a worker and hands its reply to respond.
func (r *request) run(ctx context.Context, respond responder) error {
	return r.server.Engine.Run(ctx, int64(len(r.body.data)), func(task *engine.Task) error {
		par.Report(ctx, "decode", 0)
		c := &call{request: r, ctx: ctx, task: task, team: task.Team(), start: time.Now(), timing: timing{Decode: r.upload, Queue: task.Queued()}}
		defer c.recycle()
		reply, err := r.op.run(c)
		if err != nil {
			return err
		}
		c.lap(&c.timing.Compute)
		par.Report(ctx, "encode", 0)
		return c.deliver(reply, respond)
	})
}

// Close frees the request's body and memory.
func (r *request) Close() {
	r.body.free()
	r.account.Close()
}

func (x *exchange) respond(h head, t timing, write func(io.Writer) error) error {
	x.timing = t
	header, values := x.Header(), []string{h.ContentType, h.Location, h.Meta, "", "Accept"}
	if h.length > 0 {
		values[3] = strconv.FormatInt(h.length, 10)
	}
	for i, name := range [...]string{"Content-Type", "Location", "Eigenserve-Meta", "Content-Length", "Vary"} {
		if values[i] != "" {
			header[name] = values[i : i+1 : i+1]
		}
	}
	x.WriteHeader(h.Status)
	return write(x)
}
