package handlers

import (
	"cmp"
	"fmt"
	"mime"
	"slices"
	"strconv"
	"strings"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/ops/reply"
)

// negotiate picks the offered format that accept ranks highest. Of equals, a
// named type comes before a wildcard, and then the one that accept has first.
func negotiate(accept string, offered []reply.Format) (reply.Format, error) {
	if accept == "" || accept == "*/*" {
		return offered[0], nil
	}
	if first, _, _ := strings.Cut(accept, ","); slices.Contains(offered, reply.Format(first)) {
		return reply.Format(first), nil
	}
	var best reply.Format
	var top preference
	for _, format := range offered {
		if p := preferenceFor(format, accept); p.quality > 0 && p.beats(top) {
			best, top = format, p
		}
	}
	if best == "" {
		return "", fault.New(fault.NotAcceptable, "", "this operation cannot answer as %s; accept one of %s",
			fault.Quote(accept), fmt.Sprint(offered))
	}
	return best, nil
}

// A preference is one media range of an Accept header.
type preference struct {
	quality     float64
	specificity int // 1 for */*, 2 for type/*, 3 for type/subtype
	position    int
}

func (p preference) beats(other preference) bool {
	return cmp.Or(cmp.Compare(p.quality, other.quality), p.specificity-other.specificity, other.position-p.position) > 0
}

// preferenceFor returns the most specific range that covers format, so that */* does not undo a q=0 beside it.
func preferenceFor(format reply.Format, accept string) (p preference) {
	mainType, _, _ := strings.Cut(string(format), "/")
	for position, item := range strings.Split(accept, ",") {
		mediaRange, params, err := mime.ParseMediaType(item)
		if mediaRange == "*" { // as Java's HttpURLConnection sends it
			mediaRange = "*/*"
		}
		specificity := 1 + slices.Index([]string{"*/*", mainType + "/*", string(format)}, mediaRange)
		if err != nil || specificity <= p.specificity {
			continue
		}
		p = preference{1, specificity, position}
		if quality, err := strconv.ParseFloat(params["q"], 64); err == nil {
			p.quality = quality
		}
	}
	return p
}
