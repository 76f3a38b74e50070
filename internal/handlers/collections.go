package handlers

import (
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/graph"
)

const defaultPage, largestPage = 100, 1000

// put stores an object, and answers 201, or 200 if it was there.
func put[T engine.Object[Info], Info any](c *call, collection engine.Collection[T, Info], object T, answer any) (*reply, error) {
	created, err := collection.Put(c.ctx, c.task, object)
	r := &reply{object: answer, location: "/v1/" + c.op.name + "/" + object.ID()}
	if created {
		r.status = http.StatusCreated
	}
	return r, err
}

func list[T engine.Object[Info], Info any](x *exchange, collection engine.Collection[T, Info], page func(infos []Info, next string) any) error {
	query, err := readQuery(x.request, "limit", "after")
	if err != nil {
		return err
	}
	limit, after := defaultPage, query.Get("after")
	if query.Has("limit") {
		if limit, err = strconv.Atoi(query.Get("limit")); err != nil || limit < 1 || limit > largestPage {
			return fault.New(fault.Invalid, "limit", "limit is %s; use 1 to %d", fault.Quote(query.Get("limit")), largestPage)
		}
	}
	if after != "" && !graph.IsID(after) {
		return fault.New(fault.Invalid, "after", `after is %s; use the "next" of the previous page`, fault.Quote(after))
	}
	infos, next, err := collection.List(x.request.Context(), x.server.Engine, after, limit)
	if err != nil {
		return err
	}
	return x.sendJSON(http.StatusOK, page(infos, next))
}

func describe[T engine.Object[Info], Info any](s *Server, collection engine.Collection[T, Info]) handler {
	return func(x *exchange) error {
		info, err := collection.Info(x.request.Context(), s.Engine, chi.URLParam(x.request, "id"))
		if err != nil {
			return err
		}
		return x.sendJSON(http.StatusOK, info)
	}
}

func remove[T engine.Object[Info], Info any](s *Server, collection engine.Collection[T, Info]) handler {
	return func(x *exchange) error {
		err := collection.Delete(x.request.Context(), s.Engine, chi.URLParam(x.request, "id"))
		if err == nil {
			x.WriteHeader(http.StatusNoContent)
		}
		return err
	}
}
