package main

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"math/big"

	"github.com/pulumi/pulumi-go-provider/infer"
)

type RandomID struct{}

type IDArgs struct {
	ByteLength int               `pulumi:"byteLength"`
	Prefix     *string           `pulumi:"prefix,optional"`
	Keepers    map[string]string `pulumi:"keepers,optional"`
}

// IDState holds no secret: the value is also the resource's id.
type IDState struct {
	IDArgs
	B64Std string `pulumi:"b64Std"`
	B64URL string `pulumi:"b64Url"`
	Dec    string `pulumi:"dec"`
	Hex    string `pulumi:"hex"`
}

func (*RandomID) Annotate(a infer.Annotator) {
	a.SetToken("index/randomId", "RandomId")
}

func (*RandomID) Check(ctx context.Context, req infer.CheckRequest) (infer.CheckResponse[IDArgs], error) {
	args, failures, err := infer.DefaultCheck[IDArgs](ctx, req.NewInputs)
	failures = append(failures, atLeast(req, "byteLength", 1)...)
	return infer.CheckResponse[IDArgs]{Inputs: args, Failures: failures}, err
}

func (*RandomID) Create(
	_ context.Context, req infer.CreateRequest[IDArgs],
) (res infer.CreateResponse[IDState], _ error) {
	res.Output.IDArgs = req.Inputs
	if req.DryRun {
		return res, nil
	}
	prefix := ""
	if req.Inputs.Prefix != nil {
		prefix = *req.Inputs.Prefix
	}
	value := drawBytes(req.Inputs.ByteLength)
	res.ID = base64.RawURLEncoding.EncodeToString(value)
	res.Output.B64URL = prefix + res.ID
	res.Output.B64Std = prefix + base64.StdEncoding.EncodeToString(value)
	res.Output.Dec = prefix + new(big.Int).SetBytes(value).String()
	res.Output.Hex = prefix + hex.EncodeToString(value)
	return res, nil
}
