package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"

	"github.com/pulumi/pulumi-go-provider/infer"
)

type RandomBytes struct{}

type BytesArgs struct {
	Length  int               `pulumi:"length"`
	Keepers map[string]string `pulumi:"keepers,optional"`
}

type BytesState struct {
	BytesArgs
	Base64 string `pulumi:"base64" provider:"secret"`
	Hex    string `pulumi:"hex" provider:"secret"`
}

func (*RandomBytes) Annotate(a infer.Annotator) {
	a.SetToken("index/randomBytes", "RandomBytes")
}

func (*RandomBytes) Check(ctx context.Context, req infer.CheckRequest) (infer.CheckResponse[BytesArgs], error) {
	args, failures, err := infer.DefaultCheck[BytesArgs](ctx, req.NewInputs)
	failures = append(failures, atLeast(req, "length", 1)...)
	return infer.CheckResponse[BytesArgs]{Inputs: args, Failures: failures}, err
}

func (*RandomBytes) Create(
	_ context.Context, req infer.CreateRequest[BytesArgs],
) (res infer.CreateResponse[BytesState], _ error) {
	res.Output.BytesArgs = req.Inputs
	if req.DryRun {
		return res, nil
	}
	value := drawBytes(req.Inputs.Length)
	res.ID = noID
	res.Output.Base64 = base64.StdEncoding.EncodeToString(value)
	res.Output.Hex = hex.EncodeToString(value)
	return res, nil
}

func drawBytes(count int) []byte {
	value := make([]byte, count)
	rand.Read(value)
	return value
}
