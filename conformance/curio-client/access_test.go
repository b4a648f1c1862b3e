package curio

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

// identity is a certificate for 127.0.0.1 and its key, in memory and in files.
type identity struct {
	tls.Certificate
	certificate, key, both string
}

// Without an issuer, it is an authority.
func issue(t *testing.T, name string, issuer *identity) *identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true}
	parent, signer := template, any(key)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
	}
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE",
		Bytes: must(x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer))})
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	return &identity{must(tls.X509KeyPair(public, private)), write(t, name+".crt", string(public)),
		write(t, name+".key", string(private)), write(t, name+".pem", string(public)+string(private))}
}

func tlsConfig(certificate, key, authority string) string {
	return fmt.Sprintf("access.tls_certificate = %q\naccess.tls_key = %q\naccess.tls_client_ca = %q\n", certificate, key, authority)
}

func expectAdmitted(t *testing.T, who string, admitted bool, s *server, options ...grpc.DialOption) {
	client := Client{must(grpc.NewClient(s.address, options...))}
	defer client.Close()
	_, err := client.Prove(badSnap())
	if admitted && !reachedADaemon(err) || !admitted && status.Code(err) != codes.Unavailable {
		t.Errorf("%s: %v", who, err)
	}
}

func expectOutput(t *testing.T, command *exec.Cmd, code int, words string) {
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code || !strings.Contains(string(output), words) {
		t.Errorf("%v: expected %d and %q, got %v: %s", command.Args, code, words, command.ProcessState, output)
	}
}

var plain = grpc.WithTransportCredentials(insecure.NewCredentials())

func TestAPeerOutsideTheAllowedNetworksIsRefusedOnBothPorts(t *testing.T) {
	s := startServer(t, onLoopback+"access.allowed_networks = ['127.0.0.0/31', 'fd00::/8']")
	for source, admitted := range map[string]bool{"127.0.0.1": true, "127.0.0.2": false} {
		from := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
		expectAdmitted(t, source, admitted, s, plain, grpc.WithContextDialer(
			func(ctx context.Context, address string) (net.Conn, error) {
				return from.DialContext(ctx, "tcp", address)
			}))

		browser := http.Client{Transport: &http.Transport{DialContext: from.DialContext}}
		if _, err := browser.Get(s.status + "/healthz"); (err == nil) != admitted {
			t.Errorf("%s on the status port: %v", source, err)
		}
	}
	waitUntil(t, "both were logged", func() bool {
		return strings.Contains(s.logged(), "refused a connection from 127.0.0.2:") && strings.Contains(s.logged(), "peer=ipv4:127.0.0.1:")
	})
	if _, metrics := s.get("/metrics"); strings.Contains(metrics, "\nfilprove_connections_refused_total 0\n") {
		t.Error("no refusal is counted")
	}
}

func TestUnderTLSOnlyAClientWithACertificateIsAdmitted(t *testing.T) {
	ca := issue(t, "ca", nil)
	own, good, foreign := issue(t, "daemon", ca), issue(t, "client", ca), issue(t, "client", issue(t, "ca", nil))
	s := startServer(t, onLoopback+tlsConfig(own.certificate, own.key, ca.certificate))

	roots := x509.NewCertPool()
	roots.AddCert(ca.Leaf)
	with := func(certificates ...tls.Certificate) grpc.DialOption {
		return grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots, Certificates: certificates}))
	}
	expectAdmitted(t, "plain text", false, s, plain)
	expectAdmitted(t, "no certificate", false, s, with())
	expectAdmitted(t, "another authority's", false, s, with(foreign.Certificate))
	expectAdmitted(t, "a good certificate", true, s, with(good.Certificate))

	status := func(flags ...string) *exec.Cmd {
		return exec.Command(*filprove, append([]string{"status", "--server", s.address}, flags...)...)
	}
	mine := []string{"--tls-certificate", good.certificate, "--tls-key", good.key}
	expectOutput(t, status(append(mine, "--tls-ca", ca.certificate)...), 0, "0 completed, 1 failed")
	expectOutput(t, status(append(mine, "--tls-ca", foreign.certificate)...), 1, "cannot reach the daemon")
	expectOutput(t, status("--tls-ca", ca.certificate), 1, "cannot reach the daemon")
	expectOutput(t, status(mine...), 2, "needs --tls-ca")
}

func TestSighupTakesNewTLSFilesAndKeepsOldConnections(t *testing.T) {
	oldCA, newCA := issue(t, "ca", nil), issue(t, "ca", nil)
	own, next := issue(t, "daemon", oldCA), issue(t, "daemon", newCA)
	clientOf := func(ca *identity) grpc.DialOption {
		roots := x509.NewCertPool()
		roots.AddCert(ca.Leaf)
		mine := []tls.Certificate{issue(t, "client", ca).Certificate}
		return grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots, Certificates: mine}))
	}
	s := startServer(t, onLoopback+tlsConfig(own.certificate, own.key, oldCA.certificate))
	early := Client{must(grpc.NewClient(s.address, clientOf(oldCA)))}
	defer early.Close()
	early.Prove(badSnap())

	for to, from := range map[string]string{own.certificate: next.certificate, own.key: next.key, oldCA.certificate: newCA.certificate} {
		if err := os.WriteFile(to, must(os.ReadFile(from)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s.process.Process.Signal(syscall.SIGHUP)
	waitUntil(t, "it read the config", func() bool { return strings.Contains(s.logged(), "cuzk.toml again") })
	expectAdmitted(t, "the new authority's", true, s, clientOf(newCA))
	expectAdmitted(t, "the old authority's", false, s, clientOf(oldCA))
	if _, err := early.Prove(badSnap()); !reachedADaemon(err) {
		t.Errorf("a connection from before: %v", err)
	}
}

func TestAProxyCarriesCuriosCallsOverTLSAndThroughADrain(t *testing.T) {
	ca := issue(t, "ca", nil)
	own, proxy := issue(t, "daemon", ca), issue(t, "proxy", ca)
	config := onLoopback + tlsConfig(own.certificate, own.key, ca.certificate)
	leaving, staying := startServer(t, config), startServer(t, config)
	client := startProxy(t, leaving, staying, "#default-server", "default-server",
		"/etc/haproxy/ca.pem", ca.certificate, "/etc/haproxy/client.pem", proxy.both)
	c := loadCase("wpost-2k-padded")
	post := startCaller(client, c, c.Request(), 0)
	waitUntil(t, "it had a job", func() bool { return leaving.holdsJob("window") || post.hasEnded() })
	leaving.process.Process.Signal(syscall.SIGTERM)
	<-leaving.ended
	post.finish(t, 0)
}

func TestABadTLSFileIsNamedAtStart(t *testing.T) {
	ca := issue(t, "ca", nil)
	own := issue(t, "daemon", ca)
	for words, files := range map[string][3]string{
		"ca.key is not the key of":        {own.certificate, ca.key, ca.certificate},
		"daemon.key holds no certificate": {own.key, own.key, ca.certificate},
		"daemon.crt holds no private key": {own.certificate, own.certificate, ca.certificate},
		"ca.key holds no certificate":     {own.certificate, own.key, ca.key},
		"daemon.crt.absent":               {own.certificate + ".absent", own.key, ca.certificate},
	} {
		expectOutput(t, serveCommand(t, onLoopback+tlsConfig(files[0], files[1], files[2])), 2, words)
	}

	windows := func(path string) string {
		return write(t, "saved.pem", "\ufeff"+strings.ReplaceAll(string(must(os.ReadFile(path))), "\n", "\r\n"))
	}
	s := startServer(t, onLoopback+tlsConfig(windows(own.certificate), windows(own.key), windows(ca.certificate)))
	expectOutput(t, exec.Command(*filprove, "status", "--server", s.address, "--tls-ca", windows(ca.certificate),
		"--tls-certificate", windows(own.certificate), "--tls-key", windows(own.key)), 0, "0 completed")
}

func TestAReloadThatLeavesTLSOutKeepsIt(t *testing.T) {
	ca := issue(t, "ca", nil)
	own := issue(t, "daemon", ca)
	s := startServer(t, onLoopback+tlsConfig(own.certificate, own.key, ca.certificate))
	if err := os.Truncate(s.process.Args[slices.Index(s.process.Args, "--config")+1], 0); err != nil {
		t.Fatal(err)
	}
	s.process.Process.Signal(syscall.SIGHUP)
	waitUntil(t, "it read the config", func() bool { return strings.Contains(s.logged(), "cuzk.toml again") })

	roots := x509.NewCertPool()
	roots.AddCert(ca.Leaf)
	expectAdmitted(t, "plain text", false, s, plain)
	expectAdmitted(t, "no certificate", false, s, grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots})))
}
