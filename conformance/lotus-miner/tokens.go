package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/filecoin-project/go-jsonrpc/auth"
	"github.com/filecoin-project/lotus/api"
	"github.com/gbrlsnchs/jwt/v3"
)

// tokens mints and checks JWTs of Lotus's form.
type tokens struct{ key *jwt.HMACSHA }

type claims struct{ Allow []auth.Permission }

// openTokens makes the file of the secret if there is none.
func openTokens(path string) (tokens, error) {
	secret, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		secret = []byte(rand.Text())
		err = os.WriteFile(path, secret, 0o600)
	}
	if err != nil {
		return tokens{}, err
	}
	return tokens{jwt.NewHS256(secret)}, nil
}

func (t tokens) mint(rights ...auth.Permission) ([]byte, error) {
	return jwt.Sign(claims{rights}, t.key)
}

// adminToken is that of `lotus-miner auth api-info --perm admin`.
func (t tokens) adminToken() ([]byte, error) { return t.mint(api.AllPermissions...) }

func (t tokens) rightsOf(_ context.Context, token string) ([]auth.Permission, error) {
	var c claims
	if _, err := jwt.Verify([]byte(token), t.key, &c); err != nil {
		return nil, fmt.Errorf("JWT Verification failed: %w", err)
	}
	return c.Allow, nil
}
