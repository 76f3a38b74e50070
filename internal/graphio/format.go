package graphio

import (
	"bytes"
	"slices"

	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/tensorio"
)

// The values of the option "format", and of Result.Format.
const (
	formatEdgeList  = "edgelist"
	formatCSV       = "csv"
	formatMatrix    = "matrix"
	formatEdgeIndex = "edge_index"
	formatMTX       = "mtx"
	formatJSON      = "json"
	formatGraphML   = "graphml"
	formatGML       = "gml"
	formatMETIS     = "metis"
	formatNPY       = "npy"
	formatNPZ       = "npz"
	formatPoints    = "points"
)

var formats = []string{
	formatEdgeList, formatCSV, formatMatrix, formatEdgeIndex, formatMTX, formatJSON,
	formatGraphML, formatGML, formatMETIS, formatNPY, formatNPZ, formatPoints,
}

var textReaders = map[string]func(r *reader, text []byte) (*graph.Graph, error){
	formatMTX:  (*reader).readMatrixMarket,
	formatJSON: (*reader).readJSON,
}

// textFormat goes by what a file says of itself, then by the option, then by its name.
func (r *reader) textFormat(extension string, text []byte) string {
	if tensorio.IsMatrixMarket(text) || extension == ".mtx" {
		return formatMTX
	}
	return formatJSON
}

// refuseForeign names the formats that are not read, some of which would pass for an edge list.
func refuseForeign(extension string, data []byte) error {
	const instead = "save the graph as an edge list, CSV, GraphML, GML or Matrix Market"
	if slices.Contains([]string{
		".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".pt", ".pkl", ".pickle", ".gpickle", ".mat", ".h5",
		".gexf", ".gephi", ".dot", ".gv", ".paj", ".gdf", ".g6", ".s6", ".adjlist", ".lgl", ".sif", ".tgf",
	}, extension) {
		return invalid("", "%s files cannot be read; %s", extension, instead)
	}
	isTar := len(data) > 262 && string(data[257:262]) == "ustar" && data[99] == 0
	if isTar || slices.Contains([]string{".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"}, extension) || bytes.HasPrefix(data, []byte("\xfd7zXZ")) {
		return invalid("", "the file is an archive; unpack it and send the graph's file, plain or gzipped")
	}
	return nil
}
