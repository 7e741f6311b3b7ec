package main

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"time"
)

const (
	authKeyKind     = "hskey-auth-"
	secretIDLength  = 12
	secretKeyLength = 64
)

type user struct {
	id          uint64
	name        string
	displayName string
	email       string
	created     time.Time
}

// taggedDevices is shown as the owner of a device that has tags.
var taggedDevices = &user{id: 2147455555, name: "tagged-devices", displayName: "Tagged Devices"}

type preAuthKey struct {
	id        uint64
	secret    string
	user      *user
	tags      []string
	reusable  bool
	ephemeral bool
	used      bool
	// A key that was given none has the zero time, and so has expired.
	expiration time.Time
	created    time.Time
}

func (k *preAuthKey) owner() *user {
	if len(k.tags) > 0 {
		return taggedDevices
	}
	return k.user
}

// spend fails if the key admits no device now.
func (k *preAuthKey) spend() error {
	switch {
	case k.expiration.Before(time.Now()):
		return errors.New("authkey expired")
	case k.used:
		return errors.New("authkey already used")
	}
	k.used = !k.reusable
	return nil
}

// masked is all that Headscale can show of a key after its creation, as it keeps only a hash.
func (k *preAuthKey) masked() string { return k.secret[:len(authKeyKind)+secretIDLength] + "-***" }

func newSecret(kind string) string {
	return kind + randomText(secretIDLength) + "-" + randomText(secretKeyLength)
}

func randomText(length int) string {
	bytes := make([]byte, length)
	rand.Read(bytes)
	return base64.RawURLEncoding.EncodeToString(bytes)[:length]
}
