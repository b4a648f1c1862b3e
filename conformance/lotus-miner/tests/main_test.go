// Package tests has real daemons join the test miner. They assert on order and events, and never on how long a thing takes.
package tests

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
)

var (
	filprove     = flag.String("filprove", "", "the program")
	rigged       = flag.String("rigged", "", "the daemon on pretended cards")
	minerProgram = flag.String("miner", "", "the test miner")
	keys         = flag.String("keys", "", "the folder of 2 KiB test keys")
	verifier     = flag.String("verifier", "", "the Rust program")
	cases        = flag.String("cases", "", "the folder of reference cases")
	slow         = flag.Bool("slow", false, "also run the test that waits for the last resort")
)

// scratch is a folder that all tests share.
var scratch string

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "lotus"))
	defer os.RemoveAll(scratch)
	m.Run()
}

// The package's tests cannot go on without any of these values.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func write(t *testing.T, name string, contents []byte) string {
	path := filepath.Join(t.TempDir(), name)
	check(os.WriteFile(path, contents, 0o600))
	return path
}

var hostsGiven atomic.Uint32

// ownHost gives a loopback address that nothing else has, so a port on it stays free once it is closed.
func ownHost() string { return fmt.Sprintf("127.1.%d.%d", os.Getpid()%256, hostsGiven.Add(1)) }
