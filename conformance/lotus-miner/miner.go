package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/filecoin-project/go-statestore"
	"github.com/filecoin-project/lotus/node/config"
	"github.com/filecoin-project/lotus/storage/paths"
	"github.com/filecoin-project/lotus/storage/sealer"
	"github.com/filecoin-project/lotus/storage/sealer/storiface"
	"github.com/ipfs/go-datastore"
	leveldb "github.com/ipfs/go-ds-leveldb"
)

const storageID = "test-storage"

type settings struct {
	repo              string
	actor, sectorSize uint64
	storageURLs       []string
}

type miner struct {
	settings
	tokens
	index   *paths.MemIndex
	records *statestore.StateStore // of sealing calls. They outlast the process
	manager *sealer.Manager
}

// The miner is set up as for a provider who leaves every proof to workers.
func openMiner(ctx context.Context, s settings) (m *miner, err error) {
	m = &miner{settings: s, index: paths.NewMemIndex(nil)}
	storage, err := makeStorage(s.repo)
	if err != nil {
		return nil, err
	}
	local, err := paths.NewLocal(ctx, storage, m.index, s.storageURLs)
	if err != nil {
		return nil, err
	}
	if m.tokens, err = openTokens(filepath.Join(s.repo, "secret")); err != nil {
		return nil, err
	}
	database, err := leveldb.NewDatastore(filepath.Join(s.repo, "calls"), nil)
	if err != nil {
		return nil, err
	}
	m.records = statestore.New(database)

	sealer.InitWait = 0 // for workers to come back, before anything is scheduled
	c := config.DefaultStorageMiner()
	c.Storage.AllowCommit, c.Storage.AllowProveReplicaUpdate2 = false, false
	c.Proving.DisableBuiltinWindowPoSt, c.Proving.DisableBuiltinWinningPoSt = true, true
	localCalls := statestore.New(datastore.NewMapDatastore())
	m.manager, err = sealer.New(ctx, local, local, storage, m.index, c.Storage, c.Proving, localCalls, m.records)
	return m, err
}

// makeStorage gives the repo one storage path, which stays empty.
func makeStorage(repo string) (paths.LocalStorage, error) {
	folder := filepath.Join(repo, "storage")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	meta, err := json.Marshal(storiface.LocalStorageMeta{ID: storageID, Weight: 1, CanStore: true})
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(folder, paths.MetaFile), meta, 0o600); err != nil {
		return nil, err
	}
	storage := &paths.BasicLocalStorage{PathToJSON: folder + ".json"}
	return storage, storage.SetStorage(func(c *storiface.StorageConfig) { c.StoragePaths = []storiface.LocalPath{{Path: folder}} })
}
