// Package local runs commands on the machine that runs Pulumi.
package local

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/pulumi/pulumi-go-provider/infer/types"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"k3span.lab/plugins/command/script"
)

// Process holds the inputs that Command and Run share.
type Process struct {
	script.Options
	Interpreter  *[]string          `pulumi:"interpreter,optional"`
	Dir          *string            `pulumi:"dir,optional"`
	Environment  *map[string]string `pulumi:"environment,optional"`
	AssetPaths   *[]string          `pulumi:"assetPaths,optional"`
	ArchivePaths *[]string          `pulumi:"archivePaths,optional"`
}

// Result holds the outputs that Command and Run share.
type Result struct {
	script.Output
	Assets  *map[string]*types.AssetOrArchive `pulumi:"assets,optional"`
	Archive *resource.Archive                 `pulumi:"archive,optional"`
}

// run executes text, if there is any, and returns the result that follows previous.
func (p Process) run(ctx context.Context, text *string, previous Result) (Result, error) {
	if text == nil {
		return previous, nil
	}
	dir, err := p.workingDir()
	if err != nil {
		return previous, err
	}

	next := previous
	next.Output, err = p.Capture(ctx, *text, func(stdin io.Reader, stdout, stderr io.Writer) error {
		argv := p.argv(*text)
		child := exec.CommandContext(ctx, argv[0], argv[1:]...)
		child.Dir, child.Env = dir, p.environ(previous.Output)
		child.Stdin, child.Stdout, child.Stderr = stdin, stdout, stderr
		return child.Run()
	})
	if err == nil && p.AssetPaths != nil {
		next.Assets, err = collectAssets(dir, *p.AssetPaths)
	}
	if err == nil && p.ArchivePaths != nil {
		next.Archive, err = collectArchive(dir, *p.ArchivePaths)
	}
	return next, err
}

func (p Process) workingDir() (string, error) {
	if p.Dir == nil {
		return os.Getwd()
	}
	return *p.Dir, nil
}

func (p Process) argv(text string) []string {
	if p.Interpreter == nil || len(*p.Interpreter) == 0 {
		return []string{"/bin/sh", "-c", text}
	}
	return slices.Concat(*p.Interpreter, []string{text})
}

func (p Process) environ(previous script.Output) []string {
	entries := os.Environ()
	if p.Environment != nil {
		for name, value := range *p.Environment {
			entries = append(entries, name+"="+value)
		}
	}
	for _, variable := range p.Inherited(previous) {
		entries = append(entries, variable.Name+"="+variable.Value)
	}
	return entries
}
