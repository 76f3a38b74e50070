// Package eigenserve embeds the OpenAPI description, which go:embed can reach
// only from this folder. Programs that call the service import package api.
package eigenserve

import _ "embed"

// OpenAPI is the text of openapi.yaml.
//
//go:embed openapi.yaml
var OpenAPI []byte
