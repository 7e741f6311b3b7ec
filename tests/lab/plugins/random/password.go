package main

import (
	"context"

	"github.com/pulumi/pulumi-go-provider/infer"
	"golang.org/x/crypto/bcrypt"
)

// The most that bcrypt hashes.
const bcryptBytes = 72

type RandomPassword struct{}

type PasswordState struct {
	TextArgs
	Result     string `pulumi:"result" provider:"secret"`
	BcryptHash string `pulumi:"bcryptHash" provider:"secret"`
}

func (*RandomPassword) Annotate(a infer.Annotator) {
	a.SetToken("index/randomPassword", "RandomPassword")
}

func (*RandomPassword) Check(ctx context.Context, req infer.CheckRequest) (infer.CheckResponse[TextArgs], error) {
	return checkText(ctx, req)
}

func (*RandomPassword) Create(
	_ context.Context, req infer.CreateRequest[TextArgs],
) (res infer.CreateResponse[PasswordState], _ error) {
	res.Output.TextArgs = req.Inputs
	if req.DryRun {
		return res, nil
	}
	password, err := req.Inputs.draw()
	if err != nil {
		return res, err
	}
	hashed := []byte(password[:min(len(password), bcryptBytes)])
	hash, err := bcrypt.GenerateFromPassword(hashed, bcrypt.DefaultCost)
	res.ID, res.Output.Result, res.Output.BcryptHash = noID, password, string(hash)
	return res, err
}
