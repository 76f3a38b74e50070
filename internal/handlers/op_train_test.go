package handlers_test

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/testkit/numtest"
	"github.com/eigenserve/eigenserve/test/servertest"
)

func TestAClassifierFromFilesAnswersInItsOwnClassNames(t *testing.T) {
	ctx, c := t.Context(), api.NewClient(start(t).URL)
	csv := func(text string) api.File { return api.File{Name: "a.csv", Data: []byte(text)} }
	graph := api.StoredGraph(numtest.Must(c.PutGraph(ctx, csv("source,target\nann,bob\nbob,cy\ndi,ed\ned,flo\n")))(t).ID)
	features := csv("name,height\nflo,0\ned,-1\ndi,-1\ncy,0\nbob,1\nann,1\n")
	trained := numtest.Must(c.Train(ctx, api.TrainRequest{
		Graph: graph, Features: features, Labels: csv("name,pet\ned,dog\nann,cat\nbob,cat\ndi,dog\ncy,\n"),
		Layers: []api.Layer{{Type: "gcn"}}, Name: "pets",
	}))(t)
	if trained.Metric != "accuracy" || *trained.Metrics.Train != 1 || trained.Laplacian != "" || len(trained.History) != 200 {
		t.Errorf("the reply is %+v", trained)
	}
	got := numtest.Must(c.Forward(ctx, api.ForwardRequest{Graph: graph, Features: features, Model: "pets",
		Rows: []api.NodeID{"flo", "cy"}}))(t)
	if !slices.Equal(got.Predicted, []any{"dog", "cat"}) {
		t.Errorf("the labels are %v", got.Predicted)
	}
	again := numtest.Must(c.PutModel(ctx, trained.Layers, numtest.Must(c.ModelWeights(ctx, "pets"))(t)))(t)
	if again.ID != trained.Model {
		t.Error("its layers and weights make another model")
	}
}

func TestOneTableGivesTheFeaturesTheLabelsAndTheSplit(t *testing.T) {
	table := api.File{Name: "a.csv", Data: []byte("node,height,pet,part\n0,1.5,cat,train\n1,1,cat,test\n2,-1,dog,train\n3,-2,dog,train\n")}
	got := servertest.Decode[api.TrainReply](t, start(t).Post(t, "train", servertest.Form{
		"graph": object{"edges": [][]int{{0, 1}, {2, 3}}}, "layers": []object{{"type": "gcn"}},
		"features": table, "features.columns": "height", "labels": table, "labels.columns": "pet", "split": table, "split.columns": "part",
	}))
	if !slices.Equal(got.Classes, []any{"cat", "dog"}) || got.Rows.Train != 3 || got.Rows.Test != 1 {
		t.Errorf("the classes are %v, and the rows %+v", got.Classes, got.Rows)
	}
}

func TestLabelsWithABatchAreOfGraphsOrOfNodes(t *testing.T) {
	const batch = `{"graph":{"edges":[[0,1],[2,3]]},"features":[1,2,3,4],"batch":[0,0,1,1],"epochs":2,"trials":1,`
	s := start(t)
	for fields, rows := range map[string]int{`"labels":[7,9]`: 2, `"targets":[1,2,3,null],"split":["train","Train","val","test"]`: 2} {
		if got := servertest.Decode[api.TrainReply](t, s.Post(t, "train", batch+fields+"}")).Rows; got.Train != rows {
			t.Errorf("%s has the rows %+v", fields, got)
		}
	}
	for fields, says := range map[string]string{
		`"labels":[1,2,3]`:                     "2 graphs, or for each of its 4 nodes",
		`"labels":[1,2],"targets":[1,2]`:       "either labels",
		`"labels":[1,2],"split":["train","x"]`: `"x" is not train`,
		`"labels":[1,9007199254740993]`:        "as text",
		`"labels":[1,1]`:                       "the one class 1",
	} {
		if p := problem(t, s.Post(t, "train", batch+fields+"}").Expect(t, http.StatusUnprocessableEntity)); !strings.Contains(p.Detail, says) {
			t.Errorf("%s gives %v", fields, p)
		}
	}
	if stored := servertest.Decode[api.ModelPage](t, s.Get(t, "/v1/models")).Models; len(stored) != 2 {
		t.Errorf("%d models are stored", len(stored))
	}
}

func TestATrainingJobShowsItsEpochAndScore(t *testing.T) {
	s := start(t)
	request := servertest.Form{
		"graph": servertest.Graph(numtest.Cycle(3000)), "features": servertest.Signal(1, 3000, 8), "targets": servertest.Signal(2, 3000),
		"layers": []object{{"type": "linear", "out": 64}, {"type": "tag"}}, "epochs": 100_000,
	}
	for _, prefer := range []string{"respond-async", "respond-async, wait=1"} {
		path := s.Post(t, "train", request, "Prefer", prefer).Expect(t, http.StatusAccepted).Header.Get("Location")
		servertest.Eventually(t, "the job has a score", func() bool {
			job := servertest.Decode[api.Job](t, s.Get(t, path))
			return job.Stage == "train" && job.Epoch > 0 && job.Validation != nil
		})
		s.Do(t, http.MethodDelete, path, nil)
	}
	atRest(t, s)
	if stored := servertest.Decode[api.ModelPage](t, s.Get(t, "/v1/models")).Models; len(stored) > 0 {
		t.Errorf("the cancelled job stored %v", stored)
	}
}

// Training recovers a filter from its output, and response gives its gains: g(λ) = 1 − λ²/2.
func TestResponseGivesTheLearntFilter(t *testing.T) {
	ctx, c := t.Context(), api.NewClient(start(t).URL)
	graph, x := servertest.Graph(numtest.Cycle(60)), servertest.Signal(1, 60, 1)
	known := api.Filter{Kind: "polynomial", Coefficients: []float64{1, 0, -0.5}}
	y := numtest.Must(c.Filter(ctx, api.FilterRequest{Graph: graph, Signal: x, Filter: known}))(t).Signal
	for _, layer := range []api.Layer{
		{Type: "polynomial", K: new(2)}, {Type: "polynomial", K: new(2), Basis: "jacobi"}, {Type: "cheb", K: new(3)}, {Type: "tag", K: new(2)},
	} {
		request := api.TrainRequest{Graph: graph, Features: x, Targets: y, Layers: []api.Layer{layer}, Epochs: 600, LearningRate: new(0.05)}
		model := numtest.Must(c.Train(ctx, request))(t).Model
		curve := numtest.Must(c.Response(ctx, api.ResponseRequest{Model: model, Samples: 5}))(t)
		for i, gain := range curve.Gains.Data {
			numtest.AtMost(t, layer.Type+": the error of the gain", math.Abs(gain-(1-float64(i*i)/8)), 1e-2)
		}
	}
}

func TestASpectralLayerKeepsTheLaplacianOfItsTraining(t *testing.T) {
	s := start(t)
	const star = `{"graph":{"edges":[[0,1],[0,2],[0,3]]},`
	trained := servertest.Decode[api.TrainReply](t, s.Post(t, "train", star+`"features":[1,2,3,4],"targets":[2,4,6,8],"train":[1,1,1,1],
		"laplacian":"combinatorial","layers":[{"type":"spectral","K":4,"bias":false}],"learning_rate":0.1}`))
	model := `"model":"` + trained.Model + `"}`
	output := servertest.Decode[api.ForwardReply](t, s.Post(t, "forward", star+`"features":[1,2,3,4],`+model)).Output
	numtest.AtMost(t, "the error", numtest.MaxDiff(output.Data, []float64{2, 4, 6, 8}), 1e-2)
	curve := servertest.Decode[api.ResponseReply](t, s.Post(t, "response", star+model))
	numtest.AtMost(t, "the error of the last λ and its gain", math.Abs(curve.Lambdas.Data[3]-4)+math.Abs(curve.Gains.Data[3]-2), 1e-2)
	s.Post(t, "response", "{"+model).Expect(t, http.StatusUnprocessableEntity)
}

func TestTestGraphsDoNotMoveTheModel(t *testing.T) {
	s := start(t)
	for _, layers := range []string{`"trials":2`, `"layers":[{"type":"gcn","out":2},{"type":"batch_norm"},{"type":"pool","reduce":"sum"}]`} {
		trained := func(testEdge, testFeatures string) api.TrainReply {
			return servertest.Decode[api.TrainReply](t, s.Post(t, "train", `{"graph":{"num_nodes":10,"edges":[[0,1],[4,5],[6,7],[8,9]`+
				testEdge+`]},"features":[1,2,`+testFeatures+`,5,6,1,3,7,5],"batch":[0,0,1,1,2,2,3,3,4,4],"labels":[0,0,1,0,1],`+
				`"split":["train","test","train","val","val"],"epochs":8,`+layers+`}`).Expect(t, http.StatusOK))
		}
		if a, b := trained(",[2,3]", "3,4"), trained("", "300,-40"); a.Model != b.Model || a.Rows.Test != 1 {
			t.Errorf("%s: the models are %s and %s, with %d test rows", layers, a.Model, b.Model, a.Rows.Test)
		}
	}
}
