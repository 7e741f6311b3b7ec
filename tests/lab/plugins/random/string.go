package main

import (
	"context"

	"github.com/pulumi/pulumi-go-provider/infer"
)

type RandomString struct{}

// StringState holds no secret: the result is also the resource's id.
type StringState struct {
	TextArgs
	Result string `pulumi:"result"`
}

func (*RandomString) Annotate(a infer.Annotator) {
	a.SetToken("index/randomString", "RandomString")
}

func (*RandomString) Check(ctx context.Context, req infer.CheckRequest) (infer.CheckResponse[TextArgs], error) {
	return checkText(ctx, req)
}

func (*RandomString) Create(
	_ context.Context, req infer.CreateRequest[TextArgs],
) (res infer.CreateResponse[StringState], err error) {
	res.Output.TextArgs = req.Inputs
	if !req.DryRun {
		res.Output.Result, err = req.Inputs.draw()
		res.ID = res.Output.Result
	}
	return res, err
}
