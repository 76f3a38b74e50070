openapi: 3.0.3
info:
  title: Eigenserve
  version: "1"
  license: {name: MIT}
  description: |
    Spectral graph processing and spectral GNNs.

    Each operation takes a JSON object, or `multipart/form-data` with one part a field. A part holds JSON, a bare word or
    number, or a file whose name gives its format. `graph` is an inline graph, a file, or the id of a stored graph.
    The id of a stored array stands wherever an array does, and a name wherever an id does.

    With `Accept: application/x-npy` or `text/csv` the reply is the operation's main array, and the scalar fields are JSON
    in the `Eigenserve-Meta` header. `application/x-npz` has every array, and the rest as `meta.json`.
    If the input was a `.npz` of `values` and `index`, arrays named `table_…` say where its rows lie in the reply.
servers:
  - url: /
security:
  - {}
  - bearer: []
tags:
  - name: Fourier
  - name: Filters
  - name: Networks
  - name: Analysis
  - name: Graphs
  - name: Storage
  - name: Jobs
  - name: Service

paths:
  /v1/laplacian:
    post:
      operationId: laplacian
      tags: [Fourier]
      summary: The Laplacian as a sparse matrix
      description: Entries in row order, with 0-based indices.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LaplacianRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 0]]}, laplacian: combinatorial}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/LaplacianParts"}
      responses:
        "200":
          description: The result.
          content:
            application/json: {schema: {$ref: "#/components/schemas/LaplacianReply"}}
            application/x-npz: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/spectrum:
    post:
      operationId: spectrum
      tags: [Fourier]
      summary: Eigenvalues and eigenvectors
      description: The main array is `eigenvalues`, or with `vectors` it is `eigenvectors`.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SpectrumRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 0]]}, vectors: true}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/SpectrumParts"}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/SpectrumReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
            image/svg+xml: {}
            image/png: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/gft:
    post:
      operationId: gft
      tags: [Fourier]
      summary: The graph Fourier transform Uᵀx
      description: The main array is `coefficients`, one row an eigenvalue.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/GftRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 0]]}, signal: [1, -1, 1, -1]}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/GftParts"}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/GftReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
            image/svg+xml: {}
            image/png: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/igft:
    post:
      operationId: igft
      tags: [Fourier]
      summary: The inverse transform Uc
      description: With k < n rows, the coefficients are those of the lowest k frequencies.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/IgftRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 0]]}, coefficients: [0, 0, 0, 2]}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/IgftParts"}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/SignalReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/convolve:
    post:
      operationId: convolve
      tags: [Fourier]
      summary: Convolution with a kernel on the nodes
      description: U((Uᵀg) ⊙ (Uᵀx)).
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ConvolveRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 4]]}, signal: [1, 2, 3, 4, 5], kernel: [1, 0, 0, 0, 0]}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ConvolveParts"}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/SignalReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/filter:
    post:
      operationId: filter
      tags: [Filters]
      summary: A spectral filter g(L)x
      description: An image shows the response of the filter.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/FilterRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 4]]}, signal: [0, 0, 1, 0, 0], filter: {kind: heat, tau: 1}}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/FilterParts"}
            x-starting-values: {filter: {kind: heat, tau: 1}}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/SignalReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
            image/svg+xml: {}
            image/png: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/analyze:
    post:
      operationId: analyze
      tags: [Filters]
      summary: Every band of a filter bank
      description: The coefficients have the shape of the signal, and one more dimension for the bands. An image shows the response of the bank.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AnalyzeRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 4]]}, signal: [0, 0, 1, 0, 0], bank: {kind: meyer, bands: 3}}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/AnalyzeParts"}
            x-starting-values: {bank: {kind: meyer, bands: 3}}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/AnalyzeReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
            image/svg+xml: {}
            image/png: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/synthesize:
    post:
      operationId: synthesize
      tags: [Filters]
      summary: The inverse of analyze
      description: Also for frames that are not tight.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SynthesizeRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 0]]}, coefficients: [[1, 0], [0, 1], [1, 0], [0, 1]], bank: {kind: itersine, bands: 2}}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/SynthesizeParts"}
            x-starting-values: {bank: {kind: meyer, bands: 3}}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/SignalReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/response:
    post:
      operationId: response
      tags: [Filters]
      summary: The gains of a filter, a bank or a model
      description: Evenly spaced samples of [0, λmax]. Send either `filter`, `bank` or `model`. A model needs a graph only for its spectral layers. The main array is `gains`.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ResponseRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 0]]}, filter: {kind: heat, tau: 1}, samples: 5}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ResponseParts"}
            x-starting-values: {filter: {kind: heat, tau: 1}}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/ResponseReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
            image/svg+xml: {}
            image/png: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/forward:
    post:
      operationId: forward
      tags: [Networks]
      summary: A graph neural network
      description: Send either `layers` or `model`.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ForwardRequest"}
            example:
              graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 0]]}
              features: [[1], [0], [0], [0]]
              layers: [{type: gcn, params: {lin.weight: [[2]], bias: [0]}, activation: relu}]
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ForwardParts"}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/ForwardReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/train:
    post:
      operationId: train
      tags: [Networks]
      summary: Train and store a graph neural network
      description: Send `labels` or `targets`. With neither `layers` nor `model`, the service chooses the network by its validation score.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TrainRequest"}
            example:
              graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 0]]}
              features: [[1, 0], [1, 1], [0, 1], [0, 2]]
              labels: [cat, null, dog, dog]
              layers: [{type: gcn}]
              epochs: 5
          multipart/form-data:
            schema: {$ref: "#/components/schemas/TrainParts"}
      responses:
        "200":
          description: The model is durably stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/TrainReply"}}}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/interpolate:
    post:
      operationId: interpolate
      tags: [Analysis]
      summary: Fill the gaps in a signal
      description: A gap is `null`, an empty cell or NaN. The result minimises xᵀLx with the readings fixed.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/InterpolateRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 4]]}, signal: [0, null, null, null, 4]}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/InterpolateParts"}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/InterpolateReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/denoise:
    post:
      operationId: denoise
      tags: [Analysis]
      summary: Remove noise and faulty readings
      description: Chooses its own strength by cross-validation, lists the readings that look faulty, and fills the gaps.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/DenoiseRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 4]]}, signal: [1.1, 1.9, null, 4.2, 4.9]}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/DenoiseParts"}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/DenoiseReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cluster:
    post:
      operationId: cluster
      tags: [Analysis]
      summary: Spectral clustering
      description: Clusters are numbered in order of their lowest node. The main array is `labels`.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ClusterRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 0], [2, 3], [3, 4], [4, 5], [5, 3]]}, k: 2}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ClusterParts"}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/ClusterReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/encode:
    post:
      operationId: encode
      tags: [Analysis]
      summary: Positional encodings
      description: >-
        Send `graph`, which `batch` may divide, or `graphs`. A bad graph of several fails alone in JSON, and fails the call in any other format.
        Only `graph` can be answered as `.npy` or CSV.
        In `.npz`, graph i has the rows of `encoding` from `ptr[i]` to `ptr[i+1]`, and row i of `eigenvalues` and `valid`.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EncodeRequest"}
            example: {graphs: [{edges: [[0, 1], [1, 2], [2, 3], [3, 0]]}, {edges: [[0, 1], [1, 2], [2, 3], [3, 4]]}], kind: random_walk, k: 3}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/EncodeParts"}
            x-starting-values: {kind: random_walk, k: 3}
      responses:
        "200":
          description: The result.
          headers: {Eigenserve-Meta: {$ref: "#/components/headers/Meta"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/EncodeReply"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/fit:
    post:
      operationId: fit
      tags: [Analysis]
      summary: Learn a filter from signals
      description: Least squares in the Chebyshev basis. The filter can be used on any graph.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/FitRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 4]]}, signal: [0, 0, 1, 0, 0], target: [0, 0.25, 0.5, 0.25, 0], degree: 1}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/FitParts"}
      responses:
        "200":
          description: The result.
          content:
            application/json: {schema: {$ref: "#/components/schemas/FitReply"}}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/graphs:
    post:
      operationId: putGraph
      tags: [Graphs]
      summary: Store a graph
      description: >-
        The id is a hash of the canonical graph. A JSON body may also be the graph itself. With `base`, `add` and `remove` it stores
        an edited graph, under the id that the whole upload would give. An edit whose `base` and `name` are the same is atomic.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PutGraphRequest"}
            example: {graph: {edges: [[0, 1], [1, 2], [2, 3], [3, 0]]}}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/PutGraphParts"}
      responses:
        "200":
          description: It was there already.
          content: {application/json: {schema: {$ref: "#/components/schemas/GraphReply"}}}
        "201":
          description: It is durably stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/GraphReply"}}}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: listGraphs
      tags: [Graphs]
      summary: List the stored graphs
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/After"}]
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/GraphPage"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/graphs/{id}:
    parameters: [{$ref: "#/components/parameters/GraphId"}]
    get:
      operationId: getGraph
      tags: [Graphs]
      summary: Describe a stored graph
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/GraphInfo"}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteGraph
      tags: [Graphs]
      summary: Delete a graph with its bases and operators
      responses:
        "204":
          description: It is gone.
        default: {$ref: "#/components/responses/Failure"}
  /v1/graphs/{id}/nodes:
    parameters: [{$ref: "#/components/parameters/GraphId"}]
    get:
      operationId: getNodes
      tags: [Graphs]
      summary: The ids of the nodes, in row order
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/Labels"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/models:
    post:
      operationId: putModel
      tags: [Networks]
      summary: Store a model
      description: >-
        Shapes are checked once, here. The tensors are a safetensors file, or `params` in the layers. With `graph`, `features` and
        `expected`, nothing is stored unless the model gives that output.
      parameters: [{$ref: "#/components/parameters/StoredGraph"}, {$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ModelRequest"}
            example: {layers: [{type: gcn, params: {lin.weight: [[2]], bias: [0]}}]}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ModelParts"}
      responses:
        "200":
          description: It was there already.
          content: {application/json: {schema: {$ref: "#/components/schemas/ModelInfo"}}}
        "201":
          description: It is durably stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/ModelInfo"}}}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: listModels
      tags: [Networks]
      summary: List the stored models
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/After"}]
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/ModelPage"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/models/{id}:
    parameters: [{$ref: "#/components/parameters/ModelId"}]
    get:
      operationId: getModel
      tags: [Networks]
      summary: Describe a stored model
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/ModelDetail"}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteModel
      tags: [Networks]
      summary: Delete a model
      responses:
        "204":
          description: It is gone.
        default: {$ref: "#/components/responses/Failure"}
  /v1/models/{id}/weights:
    parameters: [{$ref: "#/components/parameters/ModelId"}]
    get:
      operationId: getModelWeights
      tags: [Networks]
      summary: The tensors of a stored model
      responses:
        "200":
          description: A safetensors file, under PyG's keys.
          content: {application/octet-stream: {}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/arrays:
    post:
      operationId: putArray
      tags: [Storage]
      summary: Store an array
      description: Its id or name then stands wherever an array does. A `graph` only settles what a CSV file leaves open.
      parameters: [{$ref: "#/components/parameters/Prefer"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ArrayRequest"}
            example: {array: [1, -1, 1, -1]}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ArrayParts"}
      responses:
        "200":
          description: It was there already.
          content: {application/json: {schema: {$ref: "#/components/schemas/ArrayInfo"}}}
        "201":
          description: It is durably stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/ArrayInfo"}}}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: listArrays
      tags: [Storage]
      summary: List the stored arrays
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/After"}]
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/ArrayPage"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/arrays/{id}:
    parameters: [{$ref: "#/components/parameters/ArrayId"}]
    get:
      operationId: getArray
      tags: [Storage]
      summary: Describe a stored array
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/ArrayInfo"}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteArray
      tags: [Storage]
      summary: Delete an array
      responses:
        "204":
          description: It is gone.
        default: {$ref: "#/components/responses/Failure"}
  /v1/arrays/{id}/data:
    parameters: [{$ref: "#/components/parameters/ArrayId"}]
    get:
      operationId: getArrayData
      tags: [Storage]
      summary: The values of a stored array
      description: A sparse array comes with its zeros. With `graph` it has one row a node, as an operation on that graph reads it.
      parameters:
        - {name: graph, in: query, schema: {$ref: "#/components/schemas/Reference"}}
        - {name: row_order, in: query, schema: {$ref: "#/components/schemas/RowOrder"}}
        - {name: transpose, in: query, description: Whether the array has one column a node., schema: {type: boolean}}
      responses:
        "200":
          description: The result.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ArrayData"}}
            application/x-npy: {}
            application/x-npz: {}
            text/csv: {}
        default: {$ref: "#/components/responses/Failure"}
  /v1/names:
    get:
      operationId: listNames
      tags: [Storage]
      summary: List the names
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/After"}]
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/NamePage"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/names/{name}:
    parameters: [{name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}, example: ring}]
    put:
      operationId: putName
      tags: [Storage]
      summary: Point a name at a stored graph, array or model
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NameRequest"}
            example: {id: 1cac682fde1cbc81372452611e9a422dc1eeafe3800f0084ac191ba5017be93a}
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/NameInfo"}}}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: getName
      tags: [Storage]
      summary: What a name points at
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/NameInfo"}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteName
      tags: [Storage]
      summary: Delete a name, and leave its object
      responses:
        "204":
          description: It is gone.
        default: {$ref: "#/components/responses/Failure"}
  /v1/jobs/{id}:
    parameters: [{$ref: "#/components/parameters/JobId"}]
    get:
      operationId: getJob
      tags: [Jobs]
      summary: The status and progress of a job
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: cancelJob
      tags: [Jobs]
      summary: Cancel a job
      responses:
        "200":
          description: The job, which may take a moment to stop.
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/jobs/{id}/result:
    parameters: [{$ref: "#/components/parameters/JobId"}]
    get:
      operationId: getJobResult
      tags: [Jobs]
      summary: The reply of a job's operation
      responses:
        "2XX":
          description: The operation's own status and body, in the format that it was asked for. Until the job ends, the answer is 409.
          content: {"*/*": {}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/info:
    get:
      operationId: getInfo
      tags: [Service]
      summary: Version, vector instructions and limits
      responses:
        "200":
          description: The result.
          content: {application/json: {schema: {$ref: "#/components/schemas/Info"}}}
        default: {$ref: "#/components/responses/Failure"}
  /healthz:
    get:
      operationId: getHealth
      tags: [Service]
      summary: Liveness
      security: []
      responses:
        "200":
          description: The process answers.
          content: {text/plain: {}}
        default: {$ref: "#/components/responses/Failure"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [Service]
      summary: Readiness
      security: []
      responses:
        "200":
          description: The server is not stopping.
          content: {text/plain: {}}
        default: {$ref: "#/components/responses/Failure"}
  /metrics:
    get:
      operationId: getMetrics
      tags: [Service]
      summary: Prometheus metrics
      responses:
        "200":
          description: The text format.
          content: {text/plain: {}}
        default: {$ref: "#/components/responses/Failure"}
  /openapi.yaml:
    get:
      operationId: getSpecification
      tags: [Service]
      summary: This document
      security: []
      responses:
        "200":
          description: OpenAPI 3.0.
          content: {application/yaml: {}}
        default: {$ref: "#/components/responses/Failure"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: Needed if the server has --api-keys-file.}
  parameters:
    StoredGraph:
      {name: graph, in: query, description: "A stored graph's id or name, in place of the field. A proxy can route by it.", schema: {$ref: "#/components/schemas/Reference"}}
    Prefer:
      {name: Prefer, in: header, description: "`respond-async` runs the operation as a job; `respond-async, wait=2` only if it lasts over 2 s, and that 202 closes the connection.", schema: {type: string}}
    GraphId:
      name: id
      in: path
      required: true
      description: The example is the graph that the example of `POST /v1/graphs` stores.
      schema: {$ref: "#/components/schemas/Reference"}
      example: 1cac682fde1cbc81372452611e9a422dc1eeafe3800f0084ac191ba5017be93a
    ModelId:
      name: id
      in: path
      required: true
      description: The example is the model that the example of `POST /v1/models` stores.
      schema: {$ref: "#/components/schemas/Reference"}
      example: 3ee2f3220a92952a9d96543fb09e970919267bbfca3c73da1512f4f47ea27a69
    ArrayId:
      name: id
      in: path
      required: true
      description: The example is the array that the example of `POST /v1/arrays` stores.
      schema: {$ref: "#/components/schemas/Reference"}
      example: 0558ed661e456a8c455557c088aa987385923de51966630aa9617aae6f339006
    JobId:
      {name: id, in: path, required: true, description: "From the reply to a request with `Prefer: respond-async`.", schema: {type: string}}
    Limit:
      {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    After:
      {name: after, in: query, description: The `next` of the previous page., schema: {$ref: "#/components/schemas/Reference"}}
  headers:
    Meta:
      description: The scalar fields as JSON, if the body is not JSON.
      schema: {type: string}
  responses:
    Accepted:
      description: The operation runs as a job.
      headers: {Location: {schema: {type: string}}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
    Failure:
      description: An error. A 503 has Retry-After.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    # Values
    Id: {type: string, pattern: "^[0-9a-f]{64}$"}
    Name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"}
    Reference: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$", description: The id or the name of a stored object.}
    File: {type: string, format: binary, description: "A .npy, .csv, .tsv, .mtx, .npz or .json file, gzipped or not; or a stored array's id or name."}
    Vector: {type: array, items: {type: number, format: double}}
    Matrix: {type: array, items: {$ref: "#/components/schemas/Vector"}}
    Tensor:
      description: Nested lists of numbers.
      anyOf: [{$ref: "#/components/schemas/Vector"}, {$ref: "#/components/schemas/Matrix"}, {type: array, items: {$ref: "#/components/schemas/Matrix"}}]
    Signal:
      description: "[n] or [n][F], one row a node, or an object keyed by node id."
      anyOf:
        - {$ref: "#/components/schemas/Vector"}
        - {$ref: "#/components/schemas/Matrix"}
        - {$ref: "#/components/schemas/Reference"}
        - {type: object, additionalProperties: {anyOf: [{type: number, format: double}, {$ref: "#/components/schemas/Vector"}]}}
    VectorWithGaps: {type: array, items: {type: number, format: double, nullable: true}}
    SignalWithGaps:
      description: A signal with null where it is unknown.
      anyOf: [{$ref: "#/components/schemas/VectorWithGaps"}, {type: array, items: {$ref: "#/components/schemas/VectorWithGaps"}}, {type: object, additionalProperties: true}, {$ref: "#/components/schemas/Reference"}]
    NodeId:
      anyOf: [{type: integer, format: int64}, {type: string}]
    NodeIds: {type: array, items: {$ref: "#/components/schemas/NodeId"}}
    Method: {type: string, enum: [auto, exact, chebyshev, solve], description: "auto, the default, takes the cheapest."}
    Tolerance: {type: number, format: double, description: "ε in ‖y − g(L)x‖ ≤ ε·max|g|·‖x‖. The default is 1e-8, or 1e-5 for float32."}
    DType: {type: string, enum: [float64, float32]}
    Combination: {type: string, enum: [sum, mean, max]}

    # Graphs
    GraphOptions:
      type: object
      properties:
        num_nodes: {type: integer, minimum: 1, description: Makes the ids 0-based indices.}
        nodes: {$ref: "#/components/schemas/NodeIds"}
        duplicates: {$ref: "#/components/schemas/Combination"}
        symmetrize: {$ref: "#/components/schemas/Combination"}
        self_loops: {type: string, enum: [keep, drop]}
        neighbors: {type: integer, minimum: 1, description: "For points: how many nearest neighbours."}
        sigma: {type: number, format: double, description: "For points and lengths: σ in exp(−d²/σ²). By default the median edge length, with a small local term."}
        metric: {type: string, description: "For points: euclidean, cosine or haversine. By default haversine if the header says latitude and longitude, else euclidean."}
        exact: {type: boolean, default: false, description: "For points: true forbids the approximate search that 30,000 or more may get."}
        length: {type: string, description: "In place of weight: the column or attribute of distances, which become weights as those between points do."}
        bipartite: {type: boolean, description: "Whether an edge's two ends, or a matrix's rows and columns, are two kinds of node."}
    InlineGraph:
      description: One of edges, adjacency, edge_index and points.
      allOf:
        - {$ref: "#/components/schemas/GraphOptions"}
        - type: object
          properties:
            edges:
              type: array
              description: "[from, to] or [from, to, weight], once for each undirected edge."
              items: {type: array, minItems: 2, maxItems: 3, items: {anyOf: [{type: number, format: double}, {type: string}]}}
            adjacency: {$ref: "#/components/schemas/Matrix"}
            edge_index: {type: array, minItems: 2, maxItems: 2, items: {type: array, items: {type: integer}}}
            edge_weight: {$ref: "#/components/schemas/Vector"}
            points: {$ref: "#/components/schemas/Matrix"}
    Graph:
      anyOf: [{$ref: "#/components/schemas/InlineGraph"}, {$ref: "#/components/schemas/Reference"}]
    GraphField:
      type: object
      properties:
        graph: {$ref: "#/components/schemas/Graph"}
        row_order: {$ref: "#/components/schemas/RowOrder"}
    RowOrder: {type: string, enum: [graph], description: Rows without ids follow the order of text ids that the server sorted.}
    GraphParts:
      allOf:
        - {$ref: "#/components/schemas/GraphOptions"}
        - type: object
          properties:
            graph:
              type: string
              format: binary
              description: An edge list, CSV, Matrix Market, node-link JSON, GraphML, GML, METIS, .npz or .npy file, gzipped or not; or an id.
            points: {$ref: "#/components/schemas/File"}
            row_order: {$ref: "#/components/schemas/RowOrder"}
            format: {type: string, description: "The graph file's format, if its name does not tell."}
            header: {type: boolean, description: "Whether a table's first row names its columns, if that is not evident. FIELD.header says it of one file."}
            transpose: {type: boolean, description: "Whether an array has one column a node. FIELD.transpose says it of one file."}
            columns: {type: string, description: "The columns to keep, by name or by number from 1, with commas between. FIELD.columns says it of one file."}
            member: {type: string, description: "The array or sparse matrix to take from a .npz file. FIELD.member says it of one file."}
            source: {type: string, description: The column of an edge's first node.}
            target: {type: string, description: The column of its second node.}
            weight: {type: string, description: "The column or attribute of its weight, or none."}
    LaplacianField:
      type: object
      properties:
        laplacian: {type: string, enum: [normalized, combinatorial, random_walk], description: "By default the one that a filter carries, or else normalized."}
    ReadingsLaplacianField:
      type: object
      properties:
        laplacian: {type: string, enum: [normalized, combinatorial, random_walk], default: combinatorial}

    # Filters and layers
    Filter:
      type: object
      required: [kind]
      description: |
        | kind | fields | g(λ) |
        |---|---|---|
        | heat | tau | exp(−τλ) |
        | tikhonov | tau, power | 1/(1 + τλ^power) |
        | lowpass, highpass | cutoff | 1 where λ ≤ cutoff; where λ > cutoff |
        | bandpass | low, high | 1 where low ≤ λ ≤ high |
        | butterworth | cutoff, order | 1/√(1 + (λ/cutoff)^(2·order)) |
        | polynomial | coefficients, basis, lambda_max | Σ cₖPₖ(λ) |
        | table | lambdas, gains | piecewise linear |
        | expression | g | a formula in x, such as cos(2*sqrt(x)) |
        | pseudoinverse | | 1/λ, and 0 at 0 |
        | response | theta | a gain for each eigenvalue, then 0 |
      properties:
        kind: {type: string, enum: [heat, tikhonov, lowpass, highpass, bandpass, butterworth, polynomial, table, expression, pseudoinverse, response]}
        relative: {type: boolean, description: Evaluate at λ/λmax.}
        laplacian: {type: string, enum: [normalized, combinatorial, random_walk], description: "The filter's own, which the request then uses. A conflict is a 422."}
        lambda_limit: {type: number, format: double, description: The largest λ at which the filter holds. A larger λmax is a 422.}
        tau: {type: number, format: double}
        power: {type: number, format: double}
        cutoff: {type: number, format: double}
        low: {type: number, format: double}
        high: {type: number, format: double}
        order: {type: number, format: double}
        coefficients: {$ref: "#/components/schemas/Vector"}
        basis: {type: string, enum: [monomial, chebyshev, bernstein]}
        lambda_max: {type: number, format: double}
        g: {type: string, maxLength: 2000}
        lambdas: {$ref: "#/components/schemas/Vector"}
        gains: {$ref: "#/components/schemas/Vector"}
        theta: {$ref: "#/components/schemas/Vector"}
    Wavelets:
      type: object
      required: [kind]
      properties:
        kind: {type: string, enum: [mexican_hat, meyer, itersine, half_cosine, abspline, simple_tight]}
        bands: {type: integer, default: 6}
    Bank:
      anyOf: [{$ref: "#/components/schemas/Wavelets"}, {type: array, items: {$ref: "#/components/schemas/Filter"}}]
    Layers: {type: array, items: {$ref: "#/components/schemas/Layer"}}
    Layer:
      type: object
      required: [type]
      description: The arguments of PyG's layers have the names and defaults of its constructors.
      properties:
        type:
          type: string
          enum: [spectral, polynomial, gcn, cheb, sgc, ssgc, appnp, tag, arma, gcn2, mixhop, gpr, bern, sage, gin, linear,
                 batch_norm, layer_norm, normalize, prelu, dropout, pool, add, concat, max, identity]
        activation: {type: string, enum: [relu, leaky_relu, elu, gelu, tanh, sigmoid, softmax, log_softmax]}
        name: {type: string, description: A name for the output. The features are `input`.}
        residual: {type: string, description: "An earlier output, added before the activation."}
        initial: {type: string, description: The earlier output that is gcn2's X₀.}
        from: {type: string, description: The prefix of the layer's keys in the weights file.}
        params: {type: object, additionalProperties: true, description: "Tensors, keyed as in the module's state_dict."}
        filter: {$ref: "#/components/schemas/Filter"}
        method: {$ref: "#/components/schemas/Method"}
        tolerance: {$ref: "#/components/schemas/Tolerance"}
        weight: {$ref: "#/components/schemas/Matrix"}
        bias: {anyOf: [{$ref: "#/components/schemas/Vector"}, {type: boolean}]}
        theta: {anyOf: [{$ref: "#/components/schemas/Tensor"}, {type: number, format: double}]}
        coefficients: {$ref: "#/components/schemas/Vector"}
        reduce: {type: string, enum: [mean, sum, max]}
        normalization: {type: string, nullable: true}
        act: {type: string, nullable: true}
        powers: {type: array, items: {type: integer}}
        K: {type: integer}
        num_stacks: {type: integer}
        num_layers: {type: integer}
        layer: {type: integer}
        alpha: {type: number, format: double}
        lambda_max: {type: number, format: double}
        negative_slope: {type: number, format: double}
        eps: {type: number, format: double}
        improved: {type: boolean}
        normalize: {type: boolean}
        add_self_loops: {type: boolean}
        shared_weights: {type: boolean}
        affine: {type: boolean}
        track_running_stats: {type: boolean}
        inputs: {type: array, items: {type: string}, description: "The outputs that it reads, in place of the one before it."}
        out: {type: integer, description: The width of a layer whose weights are yet to be learnt.}
        columns: {type: array, items: {type: string}, description: "On the first layer: the names of the features, by which a table is matched."}
        classes: {$ref: "#/components/schemas/Classes"}
        learning_rate: {type: number, format: double, description: In place of the training run's.}
        weight_decay: {type: number, format: double, description: In place of the training run's.}
        laplacian: {type: string, description: The Laplacian that a spectral layer was made for.}
        self_loops: {type: string, enum: [keep, add, replace], description: What becomes of a loop that the graph has already.}
        weighted: {type: boolean, description: Whether sage and gin use the graph's weights.}
        basis: {type: string, enum: [monomial, chebyshev, chebyshev_nodes, bernstein, jacobi]}
        per_channel: {type: boolean}
        a: {type: number, format: double}
        b: {type: number, format: double}
        p: {type: number, format: double}
        dropout: {type: number, format: double}
        momentum: {type: number, format: double}
        mode: {type: string, enum: [node, graph]}
        elementwise_affine: {type: boolean}
        num_parameters: {type: integer}
        aggr: {type: string, enum: [mean, edge_mean, add, sum]}
        root_weight: {type: boolean}
        project: {type: boolean}
        train_eps: {type: boolean}
        in_channels: {type: integer}
        out_channels: {type: integer}
        cached: {type: boolean}
    Classes: {type: array, items: {anyOf: [{type: string}, {type: number}, {type: boolean}]}}

    # Requests
    EditOptions:
      type: object
      properties:
        name: {$ref: "#/components/schemas/Name"}
        base: {$ref: "#/components/schemas/Reference"}
        delete_base: {type: boolean, description: "Delete the old version once the new one is durable, unless a name points at it."}
    EditedEdges:
      description: "[from, to] or [from, to, weight] for each edge, or any inline graph."
      anyOf: [{type: array, items: {type: array, items: {anyOf: [{type: number, format: double}, {type: string}]}}}, {$ref: "#/components/schemas/InlineGraph"}]
    PutGraphRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/EditOptions"}
        - type: object
          properties:
            add: {$ref: "#/components/schemas/EditedEdges"}
            remove: {$ref: "#/components/schemas/EditedEdges"}
    PutGraphParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/EditOptions"}
        - type: object
          properties:
            add: {type: string, format: binary, description: "Edges in any form of graph. One that exists gets the new weight."}
            remove: {type: string, format: binary, description: Edges in any form of graph.}
    ArrayRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - type: object
          required: [array]
          properties:
            array: {anyOf: [{$ref: "#/components/schemas/Tensor"}, {$ref: "#/components/schemas/SignalWithGaps"}]}
            name: {$ref: "#/components/schemas/Name"}
    ArrayParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - type: object
          required: [array]
          properties:
            array: {$ref: "#/components/schemas/File"}
            name: {$ref: "#/components/schemas/Name"}
    NameRequest:
      type: object
      required: [id]
      properties:
        id: {$ref: "#/components/schemas/Reference"}
    ModelOptions:
      type: object
      required: [layers]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        layers: {$ref: "#/components/schemas/Layers"}
        tolerance:
          type: number
          format: double
          description: The largest difference from `expected`, relative to its largest value. It is 1e-4 if absent.
    ModelRequest:
      allOf:
        - {$ref: "#/components/schemas/ModelOptions"}
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - type: object
          properties:
            features: {$ref: "#/components/schemas/Signal"}
            batch: {type: array, items: {type: integer}}
            expected: {$ref: "#/components/schemas/Signal"}
    ModelParts:
      allOf:
        - {$ref: "#/components/schemas/ModelOptions"}
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - type: object
          properties:
            weights: {type: string, format: binary, description: "A safetensors file in F64, F32, F16 or BF16."}
            features: {$ref: "#/components/schemas/File"}
            batch: {$ref: "#/components/schemas/File"}
            expected: {$ref: "#/components/schemas/File"}
    LaplacianRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
    LaplacianParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
    SpectrumOptions:
      type: object
      properties:
        k: {type: integer, minimum: 1, description: How many eigenpairs. All by default.}
        which: {type: string, enum: [smallest, largest], default: smallest}
        vectors: {type: boolean, default: false}
    SpectrumRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/SpectrumOptions"}
    SpectrumParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/SpectrumOptions"}
    GftOptions:
      type: object
      properties:
        k: {type: integer, minimum: 1, description: How many eigenpairs. All by default.}
    GftRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/GftOptions"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/Signal"}
    GftParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/GftOptions"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/File"}
    IgftRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - type: object
          required: [coefficients]
          properties:
            coefficients: {anyOf: [{$ref: "#/components/schemas/Tensor"}, {$ref: "#/components/schemas/Reference"}]}
    IgftParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - type: object
          required: [coefficients]
          properties:
            coefficients: {$ref: "#/components/schemas/File"}
    ConvolveRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - type: object
          required: [signal, kernel]
          properties:
            signal: {$ref: "#/components/schemas/Signal"}
            kernel: {$ref: "#/components/schemas/Signal"}
    ConvolveParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - type: object
          required: [signal, kernel]
          properties:
            signal: {$ref: "#/components/schemas/File"}
            kernel: {$ref: "#/components/schemas/File"}
    FilterOptions:
      type: object
      required: [filter]
      properties:
        filter: {$ref: "#/components/schemas/Filter"}
        method: {$ref: "#/components/schemas/Method"}
        tolerance: {$ref: "#/components/schemas/Tolerance"}
        dtype: {$ref: "#/components/schemas/DType"}
        rows: {$ref: "#/components/schemas/NodeIds"}
    FilterRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/FilterOptions"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/Signal"}
    FilterParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/FilterOptions"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/File"}
    AnalyzeOptions:
      type: object
      required: [bank]
      properties:
        bank: {$ref: "#/components/schemas/Bank"}
        method: {$ref: "#/components/schemas/Method"}
        tolerance: {$ref: "#/components/schemas/Tolerance"}
    AnalyzeRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/AnalyzeOptions"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/Signal"}
    AnalyzeParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/AnalyzeOptions"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/File"}
    SynthesizeOptions:
      type: object
      required: [bank]
      properties:
        bank: {$ref: "#/components/schemas/Bank"}
        method: {$ref: "#/components/schemas/Method"}
        tolerance: {$ref: "#/components/schemas/Tolerance"}
    SynthesizeRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/SynthesizeOptions"}
        - type: object
          required: [coefficients]
          properties:
            coefficients: {anyOf: [{$ref: "#/components/schemas/Tensor"}, {$ref: "#/components/schemas/Reference"}]}
    SynthesizeParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/SynthesizeOptions"}
        - type: object
          required: [coefficients]
          properties:
            coefficients: {$ref: "#/components/schemas/File"}
    ResponseOptions:
      type: object
      properties:
        filter: {$ref: "#/components/schemas/Filter"}
        bank: {$ref: "#/components/schemas/Bank"}
        model: {$ref: "#/components/schemas/Reference"}
        samples: {type: integer, minimum: 1, maximum: 10000, default: 256}
    ResponseRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/ResponseOptions"}
    ResponseParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/ResponseOptions"}
    TrainOptions:
      type: object
      properties:
        layers: {$ref: "#/components/schemas/Layers"}
        model: {$ref: "#/components/schemas/Reference"}
        epochs: {type: integer, minimum: 1, maximum: 100000, description: It is 200 for given layers.}
        learning_rate: {type: number, format: double, minimum: 0, description: It is 0.01 for given layers.}
        weight_decay: {type: number, format: double, minimum: 0, description: It is 0 for given layers.}
        patience: {type: integer, minimum: 1, description: Epochs without a better validation score after which training stops.}
        metric: {type: string, enum: [accuracy, roc_auc, rmse]}
        trials: {type: integer, minimum: 1, description: The most candidates that the service tries when it chooses.}
        seed: {type: integer, format: int64, minimum: 0}
        dtype: {$ref: "#/components/schemas/DType"}
        name: {$ref: "#/components/schemas/Name"}
    TrainRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/TrainOptions"}
        - type: object
          required: [features]
          properties:
            features: {$ref: "#/components/schemas/Signal"}
            batch: {type: array, items: {type: integer}, description: "The graph that each node belongs to, from 0."}
            labels: {description: "An integer, a text or null for each node or graph, as a list or keyed by node."}
            targets: {$ref: "#/components/schemas/Signal"}
            train: {type: array, items: {type: boolean}}
            validation: {type: array, items: {type: boolean}}
            test: {type: array, items: {type: boolean}}
            split: {description: "In place of the masks: train, validation, test or null for each row."}
    TrainParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/TrainOptions"}
        - type: object
          required: [features]
          properties:
            features: {$ref: "#/components/schemas/File"}
            batch: {$ref: "#/components/schemas/File"}
            labels: {$ref: "#/components/schemas/File"}
            targets: {$ref: "#/components/schemas/File"}
            train: {$ref: "#/components/schemas/File"}
            validation: {$ref: "#/components/schemas/File"}
            test: {$ref: "#/components/schemas/File"}
            split: {$ref: "#/components/schemas/File"}
    ForwardOptions:
      type: object
      properties:
        layers: {$ref: "#/components/schemas/Layers"}
        model: {$ref: "#/components/schemas/Reference"}
        rows: {$ref: "#/components/schemas/NodeIds"}
        dtype: {$ref: "#/components/schemas/DType"}
        output: {type: string, description: The name of a layer to return in place of the last.}
    ForwardRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/ForwardOptions"}
        - type: object
          required: [features]
          properties:
            features: {$ref: "#/components/schemas/Signal"}
            batch: {type: array, items: {type: integer}, description: "The graph that each node belongs to, from 0."}
    ForwardParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/ForwardOptions"}
        - type: object
          required: [features]
          properties:
            features: {$ref: "#/components/schemas/File"}
            batch: {$ref: "#/components/schemas/File"}
    TimeField:
      type: object
      properties:
        time: {type: boolean, default: false, description: "The columns are times, which are used together: those that their names give, or else consecutive and evenly spaced ones."}
    InterpolateOptions:
      type: object
      properties:
        tau: {type: number, format: double, minimum: 0, default: 0, description: "Above 0, minimise ‖x − y‖² on the readings + τ·xᵀLx instead."}
    InterpolateRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/ReadingsLaplacianField"}
        - {$ref: "#/components/schemas/TimeField"}
        - {$ref: "#/components/schemas/InterpolateOptions"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/SignalWithGaps"}
    InterpolateParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/ReadingsLaplacianField"}
        - {$ref: "#/components/schemas/TimeField"}
        - {$ref: "#/components/schemas/InterpolateOptions"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/File"}
    DenoiseRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/ReadingsLaplacianField"}
        - {$ref: "#/components/schemas/TimeField"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/SignalWithGaps"}
    DenoiseParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/ReadingsLaplacianField"}
        - {$ref: "#/components/schemas/TimeField"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/File"}
    ClusterOptions:
      type: object
      properties:
        k: {type: integer, minimum: 1, description: "The number of clusters. By default as many as the graph has, or 1 if it has no structure."}
        seed: {type: integer, format: int64, minimum: 0, default: 0}
    ClusterRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/ClusterOptions"}
    ClusterParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/ClusterOptions"}
    EncodeOptions:
      type: object
      required: [kind]
      properties:
        graphs: {type: array, items: {$ref: "#/components/schemas/Graph"}}
        kind: {type: string, enum: [laplacian, random_walk, heat]}
        k: {type: integer, minimum: 1, description: The number of columns.}
        drop: {type: string, enum: ["null", first, none], default: "null", description: "The eigenvectors to leave out: all null ones, the first, or none."}
        times: {$ref: "#/components/schemas/Vector"}
    EncodeRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/EncodeOptions"}
        - type: object
          properties:
            batch: {type: array, items: {type: integer}, description: "The graph that each node belongs to, ascending from 0."}
    EncodeParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/EncodeOptions"}
        - type: object
          properties:
            batch: {$ref: "#/components/schemas/File"}
    FitOptions:
      type: object
      properties:
        degree: {type: integer, minimum: 0, maximum: 256, default: 10}
        relative: {type: boolean, default: false, description: Fit a function of λ/λmax.}
    FitRequest:
      allOf:
        - {$ref: "#/components/schemas/GraphField"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/FitOptions"}
        - type: object
          required: [signal, target]
          properties:
            signal: {$ref: "#/components/schemas/Signal"}
            target: {$ref: "#/components/schemas/SignalWithGaps"}
            mask: {type: array, items: {type: boolean}, description: The nodes whose target counts. The others may be null.}
    FitParts:
      allOf:
        - {$ref: "#/components/schemas/GraphParts"}
        - {$ref: "#/components/schemas/LaplacianField"}
        - {$ref: "#/components/schemas/FitOptions"}
        - type: object
          required: [signal, target]
          properties:
            signal: {$ref: "#/components/schemas/File"}
            target: {$ref: "#/components/schemas/File"}
            mask: {$ref: "#/components/schemas/File"}

    # Replies
    Meta:
      type: object
      description: The scalar fields. Each operation has those that apply to it.
      properties:
        ids: {type: object, additionalProperties: {$ref: "#/components/schemas/Id"}, description: "The stored objects that were used, by field."}
        laplacian: {type: string, description: The Laplacian that the operation used.}
        cache: {type: string, enum: [hit, store, miss], description: "Where the eigendecomposition, or the whole output behind the `rows` of a forward pass, came from."}
        method: {type: string, enum: [exact, chebyshev, solve]}
        error_bound: {type: number, format: double, description: "ε in ‖y − g(L)x‖ ≤ ε·max|g|·‖x‖, for each column. Under random_walk the norm is weighted by the degrees."}
        order: {type: integer, description: The degree of the polynomial that was applied.}
        frame_bounds: {$ref: "#/components/schemas/Vector"}
        residual: {type: number, format: double, description: "The relative residual of the eigenpairs, or of the linear solve."}
        splits_eigenspace: {type: boolean, description: k cuts through a repeated eigenvalue.}
        undetermined: {type: integer, description: The number of nodes that stay unknown.}
        outlier_count: {type: integer, description: The number of readings that denoising took as faulty.}
        k: {type: integer, description: The number of clusters.}
        loss: {type: number, format: double, description: "The sum of squared errors of a fit."}
        r_squared: {type: number, format: double, description: "The share of the target's variation that a fit explains."}
        valid: {type: integer, description: The columns of an encoding that are not padding.}
        weight: {type: string, description: The column or attribute of the graph file that became the weight.}
        metric: {type: string, description: The distance by which points were joined.}
        coordinates: {type: array, items: {type: string}, description: "The columns that gave the points, if they have names and are at most 16."}
        recall: {type: number, format: double, description: "If the search among points was approximate: the share of their true neighbours that a sample got."}
    Labels:
      type: object
      properties:
        nodes: {$ref: "#/components/schemas/NodeIds"}
        columns: {type: array, items: {type: string}, description: The names that the signal's file gave its columns.}
    LaplacianReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [shape, rows, cols, values]
          properties:
            shape: {type: array, items: {type: integer}}
            rows: {type: array, items: {type: integer}}
            cols: {type: array, items: {type: integer}}
            values: {$ref: "#/components/schemas/Vector"}
    SpectrumReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [eigenvalues]
          properties:
            eigenvalues: {$ref: "#/components/schemas/Vector"}
            eigenvectors: {$ref: "#/components/schemas/Matrix"}
    GftReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [coefficients, eigenvalues]
          properties:
            coefficients: {$ref: "#/components/schemas/Tensor"}
            eigenvalues: {$ref: "#/components/schemas/Vector"}
    SignalReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [signal]
          properties:
            signal: {$ref: "#/components/schemas/Tensor"}
    AnalyzeReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [coefficients]
          properties:
            coefficients: {$ref: "#/components/schemas/Tensor"}
    ResponseReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [lambdas, gains]
          properties:
            lambdas: {$ref: "#/components/schemas/Vector"}
            gains: {$ref: "#/components/schemas/Tensor"}
    TrainReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - type: object
          required: [model, metric, metrics, rows, layers, best_epoch, history]
          properties:
            model: {$ref: "#/components/schemas/Id"}
            metric: {type: string}
            metrics:
              type: object
              description: The scores of the stored model.
              properties:
                train: {type: number, format: double}
                validation: {type: number, format: double}
                test: {type: number, format: double}
            rows: {type: object, properties: {train: {type: integer}, validation: {type: integer}, test: {type: integer}}}
            baseline: {type: number, format: double, description: The validation score of a model that ignores the graph.}
            candidates:
              type: array
              items:
                type: object
                required: [name, epochs, chosen]
                properties:
                  name: {type: string}
                  validation: {type: number, format: double}
                  epochs: {type: integer}
                  chosen: {type: boolean}
            classes: {$ref: "#/components/schemas/Classes"}
            layers: {$ref: "#/components/schemas/Layers"}
            best_epoch: {type: integer}
            history:
              type: array
              items:
                type: object
                required: [epoch, loss]
                properties:
                  epoch: {type: integer}
                  loss: {type: number, format: double}
                  validation: {type: number, format: double}
    ForwardReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [output]
          properties:
            output: {$ref: "#/components/schemas/Tensor"}
            labels: {$ref: "#/components/schemas/Classes"}
    InterpolateReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [signal, undetermined_nodes]
          properties:
            signal: {$ref: "#/components/schemas/SignalWithGaps"}
            undetermined_nodes: {$ref: "#/components/schemas/NodeIds"}
    DenoiseReply:
      allOf:
        - {$ref: "#/components/schemas/InterpolateReply"}
        - type: object
          description: "`tau` and `power` of the Tikhonov filter, and the deviation of the `noise`, have a value for each column, or one with `time`."
          required: [tau, power, noise, outliers]
          properties:
            tau: {$ref: "#/components/schemas/Vector"}
            power: {$ref: "#/components/schemas/Vector"}
            noise: {$ref: "#/components/schemas/Vector"}
            outliers: {type: array, items: {$ref: "#/components/schemas/Outlier"}}
    Outlier:
      type: object
      required: [node, column, value, expected]
      properties:
        node: {$ref: "#/components/schemas/NodeId"}
        column: {type: integer}
        column_name: {type: string, description: "If the signal's file named its columns, or its times."}
        value: {type: number, format: double}
        expected: {type: number, format: double, description: What the other readings predict.}
    ClusterReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [labels, eigenvalues, conductance]
          properties:
            labels: {type: array, items: {type: integer}}
            eigenvalues: {$ref: "#/components/schemas/Vector"}
            conductance: {$ref: "#/components/schemas/Vector"}
    EncodeReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [items]
          properties:
            items: {type: array, items: {$ref: "#/components/schemas/Encoding"}}
    FitReply:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [filter]
          properties:
            filter: {$ref: "#/components/schemas/Filter"}
    Encoding:
      type: object
      description: A graph's encoding, or its error.
      properties:
        encoding: {$ref: "#/components/schemas/Matrix"}
        eigenvalues: {$ref: "#/components/schemas/Vector"}
        valid: {type: integer}
        nodes: {$ref: "#/components/schemas/NodeIds"}
        error: {$ref: "#/components/schemas/Problem"}
    GraphInfo:
      type: object
      description: Each undirected edge and each loop counts once.
      required: [id, num_nodes, num_edges, total_weight, components, isolated_nodes, self_loops, merged_edges]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        num_nodes: {type: integer}
        num_edges: {type: integer}
        total_weight: {type: number, format: double}
        components: {type: integer}
        isolated_nodes: {type: integer}
        self_loops: {type: integer}
        merged_edges: {type: integer, description: The entries that repeated an earlier one.}
    GraphReply:
      allOf:
        - {$ref: "#/components/schemas/GraphInfo"}
        - type: object
          properties:
            format: {type: string, description: The format that the file was read in.}
            weight: {type: string, description: The column or attribute that became the weight.}
            metric: {type: string, description: The distance by which points were joined.}
            coordinates: {type: array, items: {type: string}, description: "The columns that gave the points, if they have names and are at most 16."}
            recall: {type: number, format: double, description: "If the search among points was approximate: the share of their true neighbours that a sample got."}
            base: {$ref: "#/components/schemas/Id"}
            added_nodes: {type: integer, description: By an edit.}
            added_edges: {type: integer, description: By an edit.}
            changed_edges: {type: integer, description: By an edit.}
            removed_edges: {type: integer, description: By an edit.}
    ArrayInfo:
      type: object
      required: [id, shape, dtype]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        shape: {type: array, items: {type: integer}}
        dtype: {type: string, enum: [float64, float32, text]}
        sparse: {type: boolean}
        keyed: {type: boolean, description: The rows have node ids.}
        gaps: {type: boolean, description: Some values are unknown.}
    ArrayPage:
      type: object
      required: [arrays]
      properties:
        arrays: {type: array, items: {$ref: "#/components/schemas/ArrayInfo"}}
        next: {$ref: "#/components/schemas/Id"}
    ArrayData:
      allOf:
        - {$ref: "#/components/schemas/Meta"}
        - {$ref: "#/components/schemas/Labels"}
        - type: object
          required: [array]
          properties:
            array: {anyOf: [{$ref: "#/components/schemas/Tensor"}, {$ref: "#/components/schemas/SignalWithGaps"}]}
            classes: {type: array, items: {type: string}, description: For text. The values are indices of these.}
            axes: {type: array, items: {type: integer}, description: "The columns headed longitude and latitude, or x and y, in that order and from 0."}
            degrees: {type: boolean, description: The axes are longitude and latitude.}
    NameInfo:
      type: object
      required: [name, id, kind]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        id: {$ref: "#/components/schemas/Id"}
        kind: {type: string, enum: [graph, array, model]}
    NamePage:
      type: object
      required: [names]
      properties:
        names: {type: array, items: {$ref: "#/components/schemas/NameInfo"}}
        next: {$ref: "#/components/schemas/Name"}
    GraphPage:
      type: object
      required: [graphs]
      properties:
        graphs: {type: array, items: {$ref: "#/components/schemas/GraphInfo"}}
        next: {$ref: "#/components/schemas/Id"}
    ModelSummary:
      type: object
      required: [id, parameters, dtype]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        in_features: {type: integer}
        out_features: {type: integer}
        parameters: {type: integer}
        dtype: {$ref: "#/components/schemas/DType"}
    ModelInfo:
      allOf:
        - {$ref: "#/components/schemas/ModelSummary"}
        - {type: object, required: [layers], properties: {layers: {type: array, items: {type: string}}}}
    ModelDetail:
      allOf:
        - {$ref: "#/components/schemas/ModelSummary"}
        - {type: object, required: [layers], properties: {layers: {$ref: "#/components/schemas/Layers"}}}
    ModelPage:
      type: object
      required: [models]
      properties:
        models: {type: array, items: {$ref: "#/components/schemas/ModelInfo"}}
        next: {$ref: "#/components/schemas/Id"}
    Job:
      type: object
      required: [id, operation, status, stage, progress, created, updated]
      properties:
        id: {type: string}
        operation: {type: string}
        status: {type: string, enum: [queued, running, done, failed, cancelled]}
        stage: {type: string}
        progress: {type: number, format: double, minimum: 0, maximum: 1}
        epoch: {type: integer, description: The epoch that training has just ended.}
        validation: {type: number, format: double, description: The best validation score of training so far.}
        created: {type: string, format: date-time}
        updated: {type: string, format: date-time}
        expires: {type: string, format: date-time}
        error: {$ref: "#/components/schemas/Problem"}
    Info:
      type: object
      required: [version, kernels, workers, limits]
      properties:
        version: {type: string}
        kernels: {type: string, description: The vector instructions in use.}
        workers: {type: integer}
        limits:
          type: object
          properties:
            memory_bytes: {type: integer, format: int64}
            body_bytes: {type: integer, format: int64}
            unpacked_bytes: {type: integer, format: int64}
            queue: {type: integer}
            nodes: {type: integer}
            edges: {type: integer}
    Problem:
      type: object
      description: RFC 9457.
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          enum: [malformed, unauthorized, forbidden, not_found, method_not_allowed, not_acceptable, timeout, not_ready, too_large,
            invalid, unknown_field, asymmetric, duplicate_edge, overflow, inaccurate, deadline_exceeded, internal, busy, unavailable]
        detail: {type: string, description: Names the value at fault and the way out.}
        field: {type: string, description: "A path into the request, such as graph.edges[3]."}
        request_id: {type: string}
