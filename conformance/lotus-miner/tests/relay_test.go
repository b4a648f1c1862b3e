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
	"strconv"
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
	outOfFiles          // with 500, as Lotus answers when it cannot open a file
	cutShort            // with half of its reply
	signInPage          // with 200 and a page
	badGateway          // with 502 in the place of 500
	notHTTP             // in another protocol
	stalls              // not at all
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

func (s *scene) startRelay() *relay { return s.startRelayOn("127.0.0.1") }

func (s *scene) startRelayOn(host string) *relay {
	r := &relay{mishaps: map[string]mishap{}}
	r.listen(host + ":0")
	s.Cleanup(func() { r.Close() })
	return r
}

func (r *relay) listen(address string) {
	r.Server = &httptest.Server{Listener: must(net.Listen("tcp", address)), Config: &http.Server{Handler: r}}
	r.Start()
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
	case outOfFiles:
		http.Error(w, "too many open files", http.StatusInternalServerError)
	case cutShort:
		reply := httptest.NewRecorder()
		forward(miner, reply, incoming)
		w.Header().Set("Content-Length", strconv.Itoa(reply.Body.Len()))
		w.Write(reply.Body.Next(reply.Body.Len() / 2))
	case signInPage:
		io.WriteString(w, "<html>Sign in</html>")
	case badGateway:
		forward(miner, errorsAsBadGateway{w}, incoming)
	case notHTTP:
		connection, _, err := http.NewResponseController(w).Hijack()
		check(err)
		io.WriteString(connection, "SSH-2.0-OpenSSH_9.6\r\n")
		connection.Close()
	case stalls:
		<-incoming.Context().Done()
	}
}

type errorsAsBadGateway struct{ http.ResponseWriter }

func (w errorsAsBadGateway) WriteHeader(status int) {
	if status == http.StatusInternalServerError {
		status = http.StatusBadGateway
	}
	w.ResponseWriter.WriteHeader(status)
}

// refuseConnections closes its port, until the result is called.
func (r *relay) refuseConnections() (listenAgain func()) {
	r.Close()
	return func() { r.listen(r.Listener.Addr().String()) }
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
