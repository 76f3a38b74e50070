package handlers

import (
	"net/http"

	"github.com/go-chi/chi/v5"
)

// Routes lists every "METHOD pattern".
func (s *Server) Routes() (routes []string) {
	_ = chi.Walk(s.router, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		routes = append(routes, method+" "+pattern)
		return nil
	})
	return routes
}

// OperationFields lists the fields of each operation, and those that give a graph.
func OperationFields() (own map[string][]string, graph []string) {
	own = map[string][]string{}
	for _, op := range operations {
		own[op.name] = op.fields
	}
	return own, graphFields
}
