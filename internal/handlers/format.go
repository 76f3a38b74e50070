package handlers

import (
	"fmt"
	"mime"
	"slices"
	"strconv"
	"strings"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/plot"
)

// A format is the media type of a reply.
type format string

const (
	formatJSON format = "application/json"
	formatNPY  format = "application/x-npy"
	formatNPZ  format = "application/x-npz"
	formatCSV  format = "text/csv"
	formatSVG         = format(plot.SVG)
	formatPNG         = format(plot.PNG)
)

// What operations offer, the default first.
var (
	jsonOnly        = []format{formatJSON}
	arrayFormats    = []format{formatJSON, formatNPY, formatNPZ, formatCSV}
	arraysAndImages = append(slices.Clip(arrayFormats), formatSVG, formatPNG)
)

func (f format) isImage() bool { return f == formatSVG || f == formatPNG }

// negotiate picks the offered format that accept ranks highest, a named type before a wildcard.
func negotiate(accept string, offered []format) (format, error) {
	if accept == "" || accept == "*/*" {
		return offered[0], nil
	}
	var best format
	var bestRank float64
	for item := range strings.SplitSeq(accept, ",") {
		mediaType, params, err := mime.ParseMediaType(item)
		rank, unranked := strconv.ParseFloat(params["q"], 64)
		if unranked != nil {
			rank = 1
		}
		prefix, wildcard := strings.CutSuffix(strings.TrimPrefix(mediaType, "*/"), "*")
		if wildcard {
			rank -= 0.0001 // Below the three decimals of a q value.
		}
		i := slices.IndexFunc(offered, func(f format) bool {
			return string(f) == mediaType || wildcard && strings.HasPrefix(string(f), prefix)
		})
		if err == nil && i >= 0 && rank > bestRank {
			best, bestRank = offered[i], rank
		}
	}
	if best == "" {
		return "", fault.New(fault.NotAcceptable, "", "this operation cannot answer as %s; accept one of %s", fault.Quote(accept), fmt.Sprint(offered))
	}
	return best, nil
}
