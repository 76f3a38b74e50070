package server_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/numtest"
	"github.com/eigenserve/eigenserve/test/servertest"
)

// A 503 would have the client retry for ever, and errors on the last items would blame good graphs.
func TestEncodingsThatCanNeverFitAreRefusedAsAWhole(t *testing.T) {
	server, ring := servertest.Start(t, "--memory", "32MiB"), servertest.Graph(numtest.Cycle(30))
	encode := func(count int) servertest.Reply {
		return server.Post(t, "encode", object{"graphs": slices.Repeat([]api.EdgeList{ring}, count), "kind": "laplacian", "k": 28})
	}
	encode(2500).Expect(t, http.StatusRequestEntityTooLarge)
	items := servertest.Decode[api.EncodeReply](t, encode(600).Expect(t, http.StatusOK)).Items
	if len(items) != 600 || slices.ContainsFunc(items, func(e api.Encoding) bool { return e.Valid != 28 }) {
		t.Errorf("of %d items, some have no encoding", len(items))
	}
}
