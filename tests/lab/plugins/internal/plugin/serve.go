// Package plugin holds what the stand-in plugins share.
package plugin

import (
	"context"
	"fmt"
	"os"

	provider "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
)

// Serve answers Pulumi's engine as the plugin called name, until the engine ends it.
func Serve(name, version string, options infer.Options) {
	if err := provider.RunProvider(context.Background(), name, version, infer.Provider(options)); err != nil {
		fmt.Fprintf(os.Stderr, "%s stand-in: %v\n", name, err)
		os.Exit(1)
	}
}
