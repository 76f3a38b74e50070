// Package spectral holds the Fourier basis of a graph, the transform, filters and banks.
package spectral
