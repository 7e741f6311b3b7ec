package local

import (
	"context"

	"github.com/pulumi/pulumi-go-provider/infer"
)

// Run is the function command:local:run. It runs in previews too.
type Run struct{}

type RunArgs struct {
	Process
	Command string `pulumi:"command"`
}

type RunResult struct {
	RunArgs
	Result
}

func (Run) Invoke(
	ctx context.Context, req infer.FunctionRequest[RunArgs],
) (infer.FunctionResponse[RunResult], error) {
	result, err := req.Input.run(ctx, &req.Input.Command, Result{})
	return infer.FunctionResponse[RunResult]{Output: RunResult{req.Input, result}}, err
}
