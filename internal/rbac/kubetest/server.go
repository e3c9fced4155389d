//go:build real

// Package kubetest runs a Kubernetes control plane on loopback for the length of a test.
// It needs etcd, kube-apiserver and kube-controller-manager on PATH.
package kubetest

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
)

// RBAC is the path of the RBAC API.
const RBAC = "/apis/rbac.authorization.k8s.io/v1"

// Server is an API server, reached as a member of system:masters.
type Server struct {
	t      *testing.T
	dir    string
	url    string
	token  string
	client *http.Client
}

// Start returns once the server is ready and its built-in roles are aggregated. The flags go to kube-apiserver.
func Start(t *testing.T, flags ...string) *Server {
	port := freePort(t)
	s := &Server{t: t, dir: t.TempDir(), url: "https://127.0.0.1:" + port, token: rand.Text()}
	etcd := "http://127.0.0.1:" + freePort(t)
	s.run("etcd", "--data-dir="+filepath.Join(s.dir, "data"), "--unsafe-no-fsync", "--listen-client-urls="+etcd,
		"--advertise-client-urls="+etcd, "--listen-peer-urls=http://127.0.0.1:"+freePort(t))

	key := s.signingKey()
	s.run("kube-apiserver", append(flags, "--etcd-servers="+etcd, "--cert-dir="+s.dir, "--secure-port="+port,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--authorization-mode=RBAC", "--token-auth-file="+s.write("tokens", s.token+",admin,admin,system:masters\n"),
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key,
		"--service-account-issuer="+s.url, "--service-cluster-ip-range=10.0.0.0/24")...)
	certificate := filepath.Join(s.dir, "apiserver.crt")
	s.Await("the API server is ready", func() bool { return s.ready(certificate) })

	config := fmt.Sprintf(`{"current-context": "test", "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
		"clusters": [{"name": "test", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "test", "user": {"token": %q}}]}`, s.url, certificate, s.token)
	s.run("kube-controller-manager", "--kubeconfig="+s.write("kubeconfig", config), "--controllers=clusterrole-aggregation",
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=1000")
	s.Settle()
	return s
}

// Settle waits until aggregation has run and has left the ClusterRoles alone for a second.
func (s *Server) Settle() {
	var last string
	var since time.Time
	s.Await("aggregation settles", func() bool {
		var roles rbacv1.ClusterRoleList
		s.Get(RBAC+"/clusterroles", &roles)
		var versions []string
		started := false
		for _, role := range roles.Items {
			versions = append(versions, role.ResourceVersion)
			started = started || (role.Name == "admin" && len(role.Rules) > 0)
		}
		if now := fmt.Sprint(versions); now != last {
			last, since = now, time.Now()
		}
		return started && time.Since(since) > time.Second
	})
}

// Await polls until the condition holds, and fails the test after two minutes.
func (s *Server) Await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
			s.t.Fatalf("gave up waiting until %s:\n%s", what, log[max(0, len(log)-4000):])
		}
	}
}

// Get reads a path into a value.
func (s *Server) Get(path string, into any) { s.must(http.MethodGet, path, nil, into) }

// Create posts an object and reads the answer into a value.
func (s *Server) Create(path string, object, into any) {
	body, err := json.Marshal(object)
	s.check(err)
	s.must(http.MethodPost, path, body, into)
}

// Send makes a request that may be refused.
func (s *Server) Send(method, path string, body []byte) (status int, answer []byte) {
	status, answer, err := s.send(method, path, body)
	s.check(err)
	return status, answer
}

func (s *Server) must(method, path string, body []byte, into any) {
	status, answer := s.Send(method, path, body)
	if status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %s", method, path, answer)
	}
	s.check(json.Unmarshal(answer, into))
}

func (s *Server) send(method, path string, body []byte) (int, []byte, error) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

func (s *Server) ready(certificate string) bool {
	roots := x509.NewCertPool()
	if text, err := os.ReadFile(certificate); err != nil || !roots.AppendCertsFromPEM(text) {
		return false
	}
	s.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	status, _, err := s.send(http.MethodGet, "/readyz", nil)
	return err == nil && status == http.StatusOK
}

func (s *Server) run(program string, args ...string) {
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	s.check(err)
	defer log.Close()
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Stdout, command.Stderr = log, log
	s.check(command.Start())
	s.t.Cleanup(func() { _ = command.Wait() }) // the end of the test's context has killed it
}

func (s *Server) signingKey() string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	s.check(err)
	return s.write("signing.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
}

func (s *Server) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	s.check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
