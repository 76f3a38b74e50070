package handlers_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/eigenserve/eigenserve/test/servertest"
)

func TestFitPairsColumnsByName(t *testing.T) {
	s, signal := start(t), file("x.csv", "a,b,c\n1,0,5\n1,0,5\n0,2,7\n0,2,9\n")
	for _, doubled := range []string{"c,a,b\n10,2,0\n10,2,0\n14,0,4\n18,0,4\n", "b,a,z\n2,0,10\n2,0,10\n0,4,14\n0,4,18\n"} {
		reply := s.Post(t, "fit", servertest.Form{"graph": cycle, "signal": signal, "target": file("y.csv", doubled), "degree": "0"})
		want := object{"loss": 0., "filter": object{"coefficients": []any{2.}}}
		if where := servertest.Mismatch(servertest.Decode[any](t, reply), want, servertest.Within(1e-12)); where != "" {
			t.Errorf("%q: reply%s", doubled, where)
		}
	}
}

func TestBareRowsDoNotMeetAFileOfNames(t *testing.T) {
	s := start(t)
	parts := servertest.Form{"graph": file("g.txt", "c a\na b\n"), "signal": "[1,2,3]", "filter": identity}
	if p := problem(t, s.Post(t, "filter", parts)); p.Field != "signal" || !strings.Contains(p.Detail, "key the values by node") {
		t.Errorf("got %+v", p)
	}
	parts["nodes"] = `["c","a","b"]`
	s.Post(t, "filter", parts).Expect(t, http.StatusOK)
}
