package reply

import (
	"slices"

	"github.com/eigenserve/eigenserve/internal/format/array"
)

// forFrame returns r with the arrays that let the sender of a frame label the result, without matching its ids again.
func (r *Reply) forFrame() *Reply {
	if r.Nodes == nil || r.Input == nil || !r.Input.Frame.Is {
		return r
	}
	frame, labelled := r.Input.Frame, *r
	add := func(name string, values []int32) {
		labelled.Arrays = append(slices.Clip(labelled.Arrays), Integers("table_"+name, values))
	}
	if frame.Turned {
		add("turned", []int32{1})
	}
	if frame.Kept != nil {
		add("columns", frame.Kept)
	}
	if r.Rows != nil || slices.Contains(frame.Places, -1) {
		add("rows", placesOf(r.Rows, frame))
		return &labelled
	}
	order := make([]int32, len(frame.Places))
	for row, place := range frame.Places {
		order[place] = int32(row)
	}
	add("order", order)
	return &labelled
}

func placesOf(rows []int, frame array.Frame) []int32 {
	if rows == nil {
		return frame.Places
	}
	places := make([]int32, len(rows))
	for i, row := range rows {
		places[i] = int32(row)
		if frame.Places != nil {
			places[i] = frame.Places[row]
		}
	}
	return places
}
