package main

import (
	"fmt"

	provider "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
)

// atLeast refuses a number below least. It lets an input pass while that is still unknown.
func atLeast(req infer.CheckRequest, input string, least int) []provider.CheckFailure {
	value := req.NewInputs.Get(input)
	if !value.IsNumber() || value.AsNumber() >= float64(least) {
		return nil
	}
	reason := fmt.Sprintf("Attribute %s value must be at least %d, got: %v", input, least, value.AsNumber())
	return []provider.CheckFailure{{Property: input, Reason: reason}}
}
