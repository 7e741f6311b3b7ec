// A stand-in for Pulumi's command plugin, version 1.2.1. It keeps that plugin's quirks and
// error texts, because programs have to cope with them.
package main

import (
	"github.com/pulumi/pulumi-go-provider/infer"

	"k3span.lab/plugins/command/local"
	"k3span.lab/plugins/command/remote"
	"k3span.lab/plugins/internal/plugin"
)

// Set by the linker.
var version string

func main() {
	plugin.Serve("command", version, infer.Options{
		Resources: []infer.InferredResource{
			infer.Resource(local.Command{}),
			infer.Resource(remote.Command{}),
			infer.Resource(remote.CopyToRemote{}),
		},
		Functions: []infer.InferredFunction{infer.Function(local.Run{})},
	})
}
