module github.com/filecoin-project/filecoin-ffi

go 1.26.0

require (
	github.com/filecoin-project/go-state-types v0.20.0-dev
	github.com/ipfs/go-cid v0.6.2
)
