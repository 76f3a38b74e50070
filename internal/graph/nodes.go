package graph

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/eigenserve/eigenserve/internal/fault"
)

// Nodes are the distinct ids of a graph's nodes, in row order. An id is its
// text: the number 7 and the string "7" are one id, and "007" is another.
type Nodes struct {
	n        int
	integers []int64 // set if all ids are integers, other than 0..n−1
	names    *Names  // set unless the ids are ascending integers
	plain    bool    // no name needs an escape in JSON
}

// IndexNodes returns the ids 0..n−1.
func IndexNodes(n int) *Nodes { return &Nodes{n: n} }

// IntegerNodes returns the given ids, and keeps the slice.
func IntegerNodes(ids []int64) (*Nodes, error) {
	n := len(ids)
	ascending := true
	for i := 1; i < n && ascending; i++ {
		ascending = ids[i-1] < ids[i]
	}
	switch {
	case n == 0 || ascending && ids[0] == 0 && ids[n-1] == int64(n-1):
		return IndexNodes(n), nil
	case ascending:
		return &Nodes{n: n, integers: ids}, nil
	}
	names := new(Names)
	var digits [20]byte
	for _, id := range ids {
		if _, added := names.Add(strconv.AppendInt(digits[:0], id, 10)); !added {
			return nil, fault.New(fault.Invalid, "nodes", "node %d is listed twice; list each node once", id)
		}
	}
	return &Nodes{n: n, integers: ids, names: names}, nil
}

// NamedNodes returns the given ids, and keeps names, which must not change afterwards.
func NamedNodes(names *Names) (*Nodes, error) {
	if integers, ok := asIntegers(names); ok {
		if slices.IsSorted(integers) {
			return IntegerNodes(integers)
		}
		return &Nodes{n: names.Len(), integers: integers, names: names}, nil
	}
	for i := range names.Len() {
		if !utf8.Valid(names.At(i)) {
			return nil, fault.New(fault.Malformed, "", "the node id %s is not UTF-8; save the file as UTF-8", fault.Quote(names.At(i)))
		}
	}
	plain := !slices.ContainsFunc(names.text, func(c byte) bool { return c < ' ' || c == '"' || c == '\\' })
	return &Nodes{n: names.Len(), names: names, plain: plain}, nil
}

func asIntegers(names *Names) (integers []int64, ok bool) {
	for i := range names.Len() {
		id, ok := ParseInteger(names.At(i))
		if !ok {
			return nil, false
		}
		if integers == nil {
			integers = make([]int64, names.Len())
		}
		integers[i] = id
	}
	return integers, true
}

// ParseInteger reads an id that is an int64 in its one plain spelling: no plus
// sign, leading zero or "-0".
func ParseInteger[S string | []byte](id S) (value int64, ok bool) {
	digits, limit := id, uint64(1<<63-1)
	negative := len(id) > 0 && id[0] == '-'
	if negative {
		digits, limit = id[1:], 1<<63
	}
	if len(digits) == 0 || len(digits) > 19 || digits[0] == '0' && len(id) > 1 {
		return 0, false
	}
	var magnitude uint64
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, false
		}
		magnitude = 10*magnitude + uint64(digit)
	}
	if negative {
		return -int64(magnitude), magnitude <= limit
	}
	return int64(magnitude), magnitude <= limit
}

// Len is the number of nodes.
func (s *Nodes) Len() int { return s.n }

// IsIndex reports whether the ids are 0..n−1, in which case replies omit them.
func (s *Nodes) IsIndex() bool { return s.integers == nil && s.names == nil }

// IsText reports whether any id is not an integer. All are then strings in JSON.
func (s *Nodes) IsText() bool { return s.integers == nil && s.names != nil }

// Bytes is the memory that s holds.
func (s *Nodes) Bytes() int64 {
	size := 8 * int64(cap(s.integers))
	if s.names != nil {
		size += s.names.Bytes()
	}
	return size
}

// Index returns the row of the node with the given id.
func (s *Nodes) Index(id string) (row int, found bool) {
	if s.names != nil {
		if row, found := s.names.Find([]byte(id)); found {
			return row, true
		}
		return s.names.Find(Composed([]byte(id)))
	}
	value, ok := ParseInteger(id)
	switch {
	case !ok:
		return 0, false
	case s.integers == nil:
		return int(value), value >= 0 && value < int64(s.n)
	}
	return slices.BinarySearch(s.integers, value)
}

// Text returns the id of row i.
func (s *Nodes) Text(i int) string {
	var buffer [32]byte
	return string(s.AppendText(buffer[:0], i))
}

// Describe shows the id of row i in a message.
func (s *Nodes) Describe(i int) string {
	if s.IsText() {
		return fault.Quote(s.names.At(i))
	}
	return s.Text(i)
}

// AppendText appends the id of row i, unescaped.
func (s *Nodes) AppendText(dst []byte, i int) []byte {
	switch {
	case s.integers != nil:
		return strconv.AppendInt(dst, s.integers[i], 10)
	case s.names != nil:
		return append(dst, s.names.At(i)...)
	}
	return strconv.AppendInt(dst, int64(i), 10)
}

// AppendJSON appends the id of row i as a JSON number or string.
func (s *Nodes) AppendJSON(dst []byte, i int) []byte {
	switch {
	case s.plain:
		return append(append(append(dst, '"'), s.names.At(i)...), '"')
	case !s.IsText():
		return s.AppendText(dst, i)
	}
	dst, _ = jsontext.AppendQuote(dst, s.names.At(i)) // It fails only on invalid UTF-8, which NamedNodes refuses.
	return dst
}

// MarshalJSON returns all the ids as an array.
func (s *Nodes) MarshalJSON() ([]byte, error) {
	list := append(make([]byte, 0, 8*s.n+2), '[')
	for i := range s.n {
		if i > 0 {
			list = append(list, ',')
		}
		list = s.AppendJSON(list, i)
	}
	return append(list, ']'), nil
}
