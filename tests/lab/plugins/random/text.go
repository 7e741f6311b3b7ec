package main

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"

	provider "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
)

// TextArgs are the inputs of both RandomString and RandomPassword.
type TextArgs struct {
	Length  int   `pulumi:"length"`
	Lower   *bool `pulumi:"lower,optional"`
	Upper   *bool `pulumi:"upper,optional"`
	Special *bool `pulumi:"special,optional"`
	Numeric *bool `pulumi:"numeric,optional"`
	// The former name of Numeric.
	Number          *bool             `pulumi:"number,optional"`
	MinLower        int               `pulumi:"minLower,optional"`
	MinUpper        int               `pulumi:"minUpper,optional"`
	MinSpecial      int               `pulumi:"minSpecial,optional"`
	MinNumeric      int               `pulumi:"minNumeric,optional"`
	OverrideSpecial *string           `pulumi:"overrideSpecial,optional"`
	Keepers         map[string]string `pulumi:"keepers,optional"`
}

// checkText fills in the defaults, so that spelling one out replaces nothing.
func checkText(ctx context.Context, req infer.CheckRequest) (infer.CheckResponse[TextArgs], error) {
	args, failures, err := infer.DefaultCheck[TextArgs](ctx, req.NewInputs)
	if args.Number != nil && args.Numeric != nil && *args.Number != *args.Numeric {
		failures = append(failures, provider.CheckFailure{
			Property: "number", Reason: "number and numeric are both set, with different values",
		})
	}
	on := true
	args.Lower = cmp.Or(args.Lower, &on)
	args.Upper = cmp.Or(args.Upper, &on)
	args.Special = cmp.Or(args.Special, &on)
	args.Numeric = cmp.Or(args.Numeric, args.Number, &on)
	args.Number = args.Numeric

	required := args.MinLower + args.MinUpper + args.MinSpecial + args.MinNumeric
	failures = append(failures, atLeast(req, "length", max(1, required))...)
	return infer.CheckResponse[TextArgs]{Inputs: args, Failures: failures}, err
}

func (a TextArgs) draw() (string, error) {
	special := "!@#$%&*()-_=+[]{}<>:?"
	if a.OverrideSpecial != nil {
		special = cmp.Or(*a.OverrideSpecial, special)
	}
	classes := []struct {
		characters string
		enabled    bool
		least      int
	}{
		{"abcdefghijklmnopqrstuvwxyz", *a.Lower, a.MinLower},
		{"ABCDEFGHIJKLMNOPQRSTUVWXYZ", *a.Upper, a.MinUpper},
		{"0123456789", *a.Numeric, a.MinNumeric},
		{special, *a.Special, a.MinSpecial},
	}

	random := rand.New(rand.NewChaCha8([32]byte(drawBytes(32))))
	var text, alphabet []rune
	add := func(count int, from []rune) {
		for range count {
			text = append(text, from[random.IntN(len(from))])
		}
	}
	for _, class := range classes {
		// A minimum holds even for a class that is switched off.
		add(class.least, []rune(class.characters))
		if class.enabled {
			alphabet = append(alphabet, []rune(class.characters)...)
		}
	}
	if len(alphabet) == 0 {
		return "", errors.New("the character set specified is empty")
	}
	add(a.Length-len(text), alphabet)
	random.Shuffle(len(text), func(i, j int) { text[i], text[j] = text[j], text[i] })
	return string(text), nil
}
