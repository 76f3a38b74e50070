package graph_test

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/testkit/proptest"
)

func TestNodeIDs(t *testing.T) {
	for json, ids := range map[string][]string{
		`[0,1,2]`:                     {"0", "1", "2"},
		`[-4,1,20]`:                   {"-4", "1", "20"},
		`[2,0,1]`:                     {"2", "0", "1"},
		`["1","007","a\"\n"]`:         {"1", "007", "a\"\n"},
		`["é<","\\"]`:                 {"é<", `\`},
		`["é<","\""]`:                 {"é<", `"`},
		`["é<","\t"]`:                 {"é<", "\t"},
		`["1","9223372036854775808"]`: {"1", "9223372036854775808"},
	} {
		nodes := named(t, graph.Edges{}, ids...).Nodes
		if got, _ := nodes.MarshalJSON(); string(got) != json || nodes.IsIndex() != (json == "[0,1,2]") {
			t.Errorf("got %s (indices: %v), want %s", got, nodes.IsIndex(), json)
		}
		for i, id := range ids {
			if row, ok := nodes.Index(id); !ok || row != i || nodes.Text(i) != id {
				t.Errorf("%s: node %q is at row %d (%v)", json, id, row, ok)
			}
		}
		for _, id := range []string{"", "3", "-1", "01", "+1", "7"} {
			if _, ok := nodes.Index(id); ok {
				t.Errorf("%s has the node %q", json, id)
			}
		}
	}
	if _, err := graph.IntegerNodes([]int64{1, 2, 2}); err == nil {
		t.Error("a repeated id was accepted")
	}
}

func TestParseIntegerTakesOnlyThePlainSpelling(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[-+]?(922337203685477580|1844674407370955161)?[0-9]{0,2}\.?`).Draw(t, "text")
		want, err := strconv.ParseInt(text, 10, 64)
		plain := err == nil && strconv.FormatInt(want, 10) == text
		if got, ok := graph.ParseInteger(text); ok != plain || ok && got != want {
			t.Fatalf("ParseInteger(%q) = %d, %v", text, got, ok)
		}
	})
}

func TestNamesKeepTheirNumbersAsTheyGrow(t *testing.T) {
	const count = 5000
	var names graph.Names
	for i := range 2 * count {
		if got, added := names.Add([]byte(strconv.Itoa(i % count))); got != i%count || added != (i < count) {
			t.Fatalf("Add number %d = %d, %v", i, got, added)
		}
	}
}
