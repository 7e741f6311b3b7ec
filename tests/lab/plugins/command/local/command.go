package local

import (
	"context"

	"github.com/pulumi/pulumi-go-provider/infer"

	"k3span.lab/plugins/command/script"
)

// Command is the resource command:local:Command.
type Command struct{}

type CommandArgs struct {
	script.Lifecycle
	Process
}

type CommandState struct {
	CommandArgs
	Result
}

func (Command) Create(
	ctx context.Context, req infer.CreateRequest[CommandArgs],
) (res infer.CreateResponse[CommandState], err error) {
	res.Output.CommandArgs = req.Inputs
	if res.ID, err = script.NewID(req.Name); err == nil && !req.DryRun {
		res.Output.Result, err = req.Inputs.run(ctx, req.Inputs.Create, Result{})
	}
	return res, err
}

func (Command) Update(
	ctx context.Context, req infer.UpdateRequest[CommandArgs, CommandState],
) (res infer.UpdateResponse[CommandState], err error) {
	res.Output = CommandState{req.Inputs, req.State.Result}
	if !req.DryRun {
		res.Output.Result, err = req.Inputs.run(ctx, req.Inputs.OnUpdate(), req.State.Result)
	}
	return res, err
}

func (Command) Delete(
	ctx context.Context, req infer.DeleteRequest[CommandState],
) (infer.DeleteResponse, error) {
	_, err := req.State.run(ctx, req.State.Delete, req.State.Result)
	return infer.DeleteResponse{}, err
}
