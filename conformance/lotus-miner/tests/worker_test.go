package tests

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"

	"lotus-miner/job"
)

type object = map[string]any

// callWorker is for calls that a miner would not make, or not at a moment of the test's choice. It gives the HTTP status,
// or 0 if there was no answer, and the call's result.
func callWorker(client *http.Client, url, token, method string, params ...any) (int, json.RawMessage) {
	body := must(json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": "Filecoin." + method, "params": append([]any{}, params...)}))
	request := must(http.NewRequest(http.MethodPost, url, bytes.NewReader(body)))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	var reply struct{ Result json.RawMessage }
	json.NewDecoder(response.Body).Decode(&reply) // A refusal is not JSON, and has no result.
	return response.StatusCode, reply.Result
}

func callCommit(url, token string, j job.Job) (int, json.RawMessage) {
	sector := object{"ID": object{"Miner": j.Miner, "Number": j.SectorNumber}, "ProofType": j.ProofType}
	return callWorker(http.DefaultClient, url, token, "SealCommit2", sector, must(os.ReadFile(j.Files[0])))
}
