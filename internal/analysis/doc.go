// Package analysis does whole jobs on the solvers: interpolation, clustering, encodings and fitting.
package analysis
