package remote

import (
	"context"

	"github.com/pkg/sftp"
	provider "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi-go-provider/infer/types"

	"k3span.lab/plugins/command/script"
)

// CopyToRemote is the resource command:remote:CopyToRemote. Deleting it leaves the files.
type CopyToRemote struct{}

// Copy is both the resource's inputs and its state.
type Copy struct {
	Connection *Connection          `pulumi:"connection" provider:"secret"`
	Source     types.AssetOrArchive `pulumi:"source"`
	RemotePath string               `pulumi:"remotePath"`
	Triggers   *[]any               `pulumi:"triggers,optional" provider:"replaceOnChanges"`
}

func (CopyToRemote) Check(ctx context.Context, req infer.CheckRequest) (infer.CheckResponse[Copy], error) {
	inputs, failures, err := infer.DefaultCheck[Copy](ctx, req.NewInputs)
	refuse := func(property, reason string) {
		failures = append(failures, provider.CheckFailure{Property: property, Reason: reason})
	}
	switch asset, archive := inputs.Source.Asset, inputs.Source.Archive; {
	case asset == nil && archive == nil:
		// A source that is unknown in a preview ends here too, as it does in the original.
		refuse("asset", "either asset or archive must be set")
	case asset != nil && !asset.IsPath() && !asset.IsText():
		refuse("asset", "asset must be a path-based file asset or a text asset")
	case archive != nil && !archive.IsPath():
		refuse("archive", "archive must be a path to a file or directory")
	}
	return infer.CheckResponse[Copy]{Inputs: inputs, Failures: failures}, err
}

func (CopyToRemote) Create(
	ctx context.Context, req infer.CreateRequest[Copy],
) (res infer.CreateResponse[Copy], err error) {
	res.Output = req.Inputs
	if req.DryRun {
		return res, nil
	}
	if res.ID, err = script.NewID(""); err != nil {
		return res, err
	}
	return res, req.Inputs.send(ctx)
}

// Update copies for new content or a new path, but not for a new host.
func (CopyToRemote) Update(
	ctx context.Context, req infer.UpdateRequest[Copy, Copy],
) (infer.UpdateResponse[Copy], error) {
	res := infer.UpdateResponse[Copy]{Output: req.Inputs}
	if req.DryRun || req.Inputs.hash() == req.State.hash() && req.Inputs.RemotePath == req.State.RemotePath {
		return res, nil
	}
	return res, req.Inputs.send(ctx)
}

func (c Copy) hash() string {
	if c.Source.Asset != nil {
		return c.Source.Asset.Hash
	}
	return c.Source.Archive.Hash
}

func (c Copy) send(ctx context.Context) error {
	client, err := c.Connection.open(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	files, err := sftp.NewClient(client, sftp.UseConcurrentWrites(true))
	if err != nil {
		return err
	}
	defer files.Close()

	switch host, asset := (uploader{files}), c.Source.Asset; {
	case asset == nil:
		return host.putPath(c.Source.Archive.Path, c.RemotePath)
	case asset.IsText():
		return host.putText(asset.Text, c.RemotePath)
	default:
		return host.putPath(asset.Path, c.RemotePath)
	}
}
