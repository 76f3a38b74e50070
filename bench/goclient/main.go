// Command goclient times one operation through the Go client, for the benchmarks:
//
//	goclient PORT filter|gft < request.json
package main

import (
	"context"
	"log"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/api"
)

const (
	budget    = 300 * time.Millisecond
	leastRuns = 5
)

func main() {
	var in struct {
		Graph     api.StoredGraph `json:"graph"`
		Signal    api.Array       `json:"signal"`
		Filter    api.Filter      `json:"filter"`
		Method    string          `json:"method"`
		Tolerance float64         `json:"tolerance"`
	}
	if err := json.UnmarshalRead(os.Stdin, &in, json.RejectUnknownMembers(true)); err != nil || len(os.Args) != 3 {
		log.Fatal("usage: goclient PORT filter|gft < request.json: ", err)
	}
	ctx, client := context.Background(), api.NewClient("http://127.0.0.1:"+os.Args[1])
	call := func() (api.Array, error) {
		if os.Args[2] == "gft" {
			reply, err := client.GFT(ctx, api.GFTRequest{Graph: in.Graph, Signal: in.Signal})
			return reply.Coefficients, err
		}
		reply, err := client.Filter(ctx, api.FilterRequest{Graph: in.Graph, Signal: in.Signal, Filter: in.Filter, Method: in.Method, Tolerance: in.Tolerance})
		return reply.Signal, err
	}

	var result api.Array
	var seconds []float64
	for begin := time.Now(); len(seconds) < leastRuns || time.Since(begin) < budget; {
		var err error
		start := time.Now()
		if result, err = call(); err != nil {
			log.Fatal(err)
		}
		seconds = append(seconds, time.Since(start).Seconds())
	}
	warm := slices.Sorted(slices.Values(seconds[1:]))
	if err := json.MarshalWrite(os.Stdout, map[string]any{"seconds": warm[(len(warm)-1)/2], "result": result}); err != nil {
		log.Fatal(err)
	}
}
