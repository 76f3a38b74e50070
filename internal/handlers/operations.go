package handlers

// An operation is one POST /v1/<name>.
type operation struct {
	name    string
	run     func(*call) (*reply, error)
	formats []format
	fields  []string // beside those that give the graph
	graph   graphUse
}

// A graphUse says how an operation takes a graph.
type graphUse int

const (
	noGraph      graphUse = iota
	graphInField          // graphFields
	graphOrBare           // those, or a JSON body that is the graph itself
)

var operations = []operation{
	{"graphs", putGraph, jsonOnly, nil, graphOrBare},
	{"models", putModel, jsonOnly, []string{"layers", "weights"}, noGraph},
	{"encode", encode, arrayFormats, []string{"graphs", "kind", "k", "drop", "times"}, graphInField},
	onLaplacian("laplacian", laplacian, []format{formatJSON, formatNPZ}),
	onLaplacian("spectrum", spectrum, arraysAndImages, "k", "which", "vectors"),
	onLaplacian("gft", gft, arraysAndImages, "signal", "k"),
	onLaplacian("igft", igft, arrayFormats, "coefficients"),
	onLaplacian("convolve", convolve, arrayFormats, "signal", "kernel"),
	onLaplacian("filter", filter, arraysAndImages, "signal", "filter", "method", "tolerance", "dtype"),
	onLaplacian("analyze", analyze, arraysAndImages, "signal", "bank", "method", "tolerance"),
	onLaplacian("synthesize", synthesize, arrayFormats, "coefficients", "bank", "method", "tolerance"),
	onLaplacian("response", response, arraysAndImages, "filter", "bank", "samples"),
	onLaplacian("forward", forward, arrayFormats, "features", "layers", "model", "batch", "rows", "dtype"),
	onLaplacian("interpolate", interpolate, arrayFormats, "signal", "tau"),
	onLaplacian("cluster", cluster, arrayFormats, "k", "seed"),
	onLaplacian("fit", fit, jsonOnly, "signal", "target", "degree", "mask", "relative"),
}

func onLaplacian(name string, run func(*call) (*reply, error), formats []format, fields ...string) operation {
	return operation{name, run, formats, append(fields, "laplacian"), graphInField}
}
