// Package script holds what local and remote commands have in common.
package script

import "github.com/pulumi/pulumi/sdk/v3/go/common/resource"

// Lifecycle is the script for each step in a resource's life. A nil script does nothing.
type Lifecycle struct {
	Create   *string `pulumi:"create,optional"`
	Update   *string `pulumi:"update,optional"`
	Delete   *string `pulumi:"delete,optional"`
	Triggers *[]any  `pulumi:"triggers,optional" provider:"replaceOnChanges"`
}

// OnUpdate is the script that any changed input runs.
func (l Lifecycle) OnUpdate() *string {
	if l.Update == nil {
		return l.Create
	}
	return l.Update
}

// Options are the inputs that shape a run wherever it happens.
type Options struct {
	Stdin *string `pulumi:"stdin,optional"`
	// One of stdout, stderr, stdoutAndStderr and none. Any other word is taken as none.
	Logging                *string `pulumi:"logging,optional"`
	AddPreviousOutputInEnv *bool   `pulumi:"addPreviousOutputInEnv,optional"`
}

// Output is what the last successful run printed.
type Output struct {
	Stdout string `pulumi:"stdout"`
	Stderr string `pulumi:"stderr"`
}

// Variable is one entry of a process's environment.
type Variable struct{ Name, Value string }

// Inherited lists the variables through which a run sees the previous one's output.
func (o Options) Inherited(previous Output) []Variable {
	if o.AddPreviousOutputInEnv != nil && !*o.AddPreviousOutputInEnv {
		return nil
	}
	var variables []Variable
	for _, variable := range []Variable{
		{"PULUMI_COMMAND_STDOUT", previous.Stdout},
		{"PULUMI_COMMAND_STDERR", previous.Stderr},
	} {
		if variable.Value != "" {
			variables = append(variables, variable)
		}
	}
	return variables
}

// NewID returns prefix followed by eight random hex digits.
func NewID(prefix string) (string, error) {
	return resource.NewUniqueHex(prefix, 8, 0)
}
