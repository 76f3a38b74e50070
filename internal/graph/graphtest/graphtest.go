// Package graphtest builds graphs for tests.
package graphtest

import (
	"bufio"
	"compress/gzip"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/numtest"
	"github.com/eigenserve/eigenserve/internal/par"
)

// Build returns the graph with the edges e.
func Build(t testing.TB, e numtest.Edges) *graph.Graph {
	t.Helper()
	g, err := graph.FromEdges(t.Context(), par.Serial, graph.Edges{N: e.N, From: e.From, To: e.To, Weight: e.Weight}, graph.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// Public returns a graph of the public data, such as "cora.mtx". It skips the test if the file is absent.
func Public(t testing.TB, name string) *graph.Graph {
	t.Helper()
	file, err := os.Open(numtest.Public(t, "graphs/"+name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var r io.Reader = file
	if strings.HasSuffix(name, ".gz") {
		if r, err = gzip.NewReader(file); err != nil {
			t.Fatal(err)
		}
	}
	var e numtest.Edges
	for lines := bufio.NewScanner(r); lines.Scan(); {
		f := append(strings.Fields(lines.Text()), "1")
		i, err := strconv.Atoi(f[0])
		if err != nil || len(f) < 3 {
			continue
		}
		j, _ := strconv.Atoi(f[1])
		w, _ := strconv.ParseFloat(f[2], 64)
		if e.N == 0 {
			e.N = i
		} else {
			e.Add(i-1, j-1, w)
		}
	}
	return Build(t, e)
}
