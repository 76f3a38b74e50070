package handlers

import (
	"bufio"

	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/tensorio"
)

// A namedArray is an array of a reply.
type namedArray struct {
	name string
	tensorio.Array
	checked  bool    // known to be finite, but for gaps that are meant
	integers []int32 // a list's values, in place of the Array's
}

func integerArray(name string, values []int32) namedArray {
	return namedArray{name: name, Array: tensorio.Array{Shape: []int{len(values)}}, checked: true, integers: values}
}

func (a namedArray) npy() (header, data []byte) {
	if a.integers != nil {
		return tensorio.IntegerNPYHeader(len(a.integers)), memory.Bytes(a.integers)
	}
	return tensorio.NPYHeader(a.Array), a.Raw()
}

func (a namedArray) writeJSON(w *bufio.Writer, team par.Team) error {
	if a.integers != nil {
		return integerList(a.name, a.integers).write(w, team)
	}
	return tensorio.WriteJSON(w, team, a.Array)
}

func (a namedArray) floats() tensorio.Array {
	for _, v := range a.integers {
		a.F64 = append(a.F64, float64(v))
	}
	return a.Array
}
