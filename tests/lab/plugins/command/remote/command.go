// Package remote runs commands and copies files over SSH.
package remote

import (
	"context"
	"fmt"
	"io"

	provider "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"

	"k3span.lab/plugins/command/script"
)

// Command is the resource command:remote:Command.
type Command struct{}

type CommandArgs struct {
	script.Lifecycle
	script.Options
	Connection  *Connection       `pulumi:"connection" provider:"secret"`
	Environment map[string]string `pulumi:"environment,optional"`
}

type CommandState struct {
	CommandArgs
	script.Output
}

func (Command) Create(
	ctx context.Context, req infer.CreateRequest[CommandArgs],
) (res infer.CreateResponse[CommandState], err error) {
	res.Output.CommandArgs = req.Inputs
	if res.ID, err = script.NewID(req.Name); err == nil && !req.DryRun {
		res.Output.Output, err = req.Inputs.run(ctx, req.Inputs.Create, script.Output{})
	}
	return res, err
}

func (Command) Update(
	ctx context.Context, req infer.UpdateRequest[CommandArgs, CommandState],
) (res infer.UpdateResponse[CommandState], err error) {
	res.Output = CommandState{req.Inputs, req.State.Output}
	if !req.DryRun {
		res.Output.Output, err = req.Inputs.run(ctx, req.Inputs.OnUpdate(), req.State.Output)
	}
	return res, err
}

// Delete uses the stored script, connection, environment and stdin.
func (Command) Delete(
	ctx context.Context, req infer.DeleteRequest[CommandState],
) (infer.DeleteResponse, error) {
	_, err := req.State.run(ctx, req.State.Delete, req.State.Output)
	return infer.DeleteResponse{}, err
}

const refusedVariable = "Unable to set '%s'. The SSH server must list it under AcceptEnv."

// run executes text and returns the output that follows previous. Without text, nothing dials.
// Like the original, it ignores cancellation once connected and leaves the connection open.
func (a CommandArgs) run(
	ctx context.Context, text *string, previous script.Output,
) (script.Output, error) {
	if text == nil {
		return previous, nil
	}
	client, err := a.Connection.open(ctx)
	if err != nil {
		return previous, err
	}
	session, err := client.NewSession()
	if err != nil {
		return previous, err
	}
	defer session.Close()

	log := provider.GetLogger(ctx)
	for name, value := range a.Environment {
		if err := session.Setenv(name, value); err != nil {
			log.Errorf(refusedVariable, name)
			return previous, fmt.Errorf("could not set environment variable %q: %w", name, err)
		}
	}
	for _, variable := range a.Inherited(previous) {
		if session.Setenv(variable.Name, variable.Value) != nil {
			log.Warningf(refusedVariable, variable.Name)
		}
	}

	return a.Capture(ctx, *text, func(stdin io.Reader, stdout, stderr io.Writer) error {
		session.Stdin, session.Stdout, session.Stderr = stdin, stdout, stderr
		return session.Run(*text)
	})
}
