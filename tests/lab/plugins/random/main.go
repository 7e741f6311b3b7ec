// A stand-in for four resources of Pulumi's random plugin. None has an Update method, so any
// changed input, keepers included, replaces the resource and draws a new value.
package main

import (
	"github.com/pulumi/pulumi-go-provider/infer"

	"k3span.lab/plugins/internal/plugin"
)

// Set by the linker.
var version string

// The id of a resource whose value is secret.
const noID = "none"

func main() {
	plugin.Serve("random", version, infer.Options{
		Resources: []infer.InferredResource{
			infer.Resource(&RandomBytes{}),
			infer.Resource(&RandomID{}),
			infer.Resource(&RandomPassword{}),
			infer.Resource(&RandomString{}),
		},
	})
}
