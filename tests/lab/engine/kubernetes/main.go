// Pulumi's own Kubernetes provider, built from its published package.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

// The linker sets this to the SDK's version, which is the one the engine asks for.
var version string

func main() {
	// The schema and the Terraform mapping only serve code generation.
	provider.Serve("kubernetes", version, []byte("{}"), []byte("{}"))
}
