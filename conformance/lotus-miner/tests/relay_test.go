package tests

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
)

// relay is the network between a daemon and a miner. It keeps its address while the miner restarts, notes each request,
// and mishandles those that a test names.
type relay struct {
	*httptest.Server

	mutex    sync.Mutex
	miner    string
	mishaps  map[string]mishap // by method
	requests []request
}

type mishap int

const (
	none         mishap = iota
	unreachable         // the request does not arrive
	replyLost           // it is carried out, and its sender never learns that
	unauthorized        // it is answered with 401
)

// The method of a request to the storage.
const readVanilla = "/remote/vanilla/single"

type request struct {
	Method string
	Params []json.RawMessage
	mishap mishap
}

func param[T any](r request, index int) (value T) {
	check(json.Unmarshal(r.Params[index], &value))
	return value
}

func (s *scene) startRelay() *relay {
	r := &relay{mishaps: map[string]mishap{}}
	r.Server = httptest.NewServer(r)
	s.Cleanup(r.Close)
	return r
}

func (r *relay) leadTo(miner string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.miner = miner
}

func (r *relay) set(method string, m mishap) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.mishaps[method] = m
}

// seen lists the requests that have ended, in that order.
func (r *relay) seen(method string) []request {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), func(each request) bool { return each.Method != method })
}

func (r *relay) ServeHTTP(w http.ResponseWriter, incoming *http.Request) {
	body, err := io.ReadAll(incoming.Body)
	if err != nil {
		hangUp()
	}
	incoming.Body = io.NopCloser(bytes.NewReader(body))
	noted := request{Method: incoming.URL.Path}
	json.Unmarshal(body, &noted) // A request to the storage names no method, and keeps its path.
	noted.Method = strings.TrimPrefix(noted.Method, "Filecoin.")

	r.mutex.Lock()
	miner := r.miner
	noted.mishap = r.mishaps[noted.Method]
	r.mutex.Unlock()
	defer func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.requests = append(r.requests, noted)
	}()

	switch noted.mishap {
	case none:
		forward(miner, w, incoming)
	case unreachable:
		hangUp()
	case replyLost:
		forward(miner, httptest.NewRecorder(), incoming)
		hangUp()
	case unauthorized:
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func forward(address string, w http.ResponseWriter, incoming *http.Request) {
	proxy := httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", address },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { hangUp() },
	}
	proxy.ServeHTTP(w, incoming)
}

func hangUp() { panic(http.ErrAbortHandler) }

// deadAddress is one at which nothing listens.
func deadAddress() string {
	listener := must(net.Listen("tcp", ownHost()+":0"))
	defer listener.Close()
	return listener.Addr().String()
}
