package main

import (
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// traffic ends the program at the first refusal. Informers and recorders would only log it, and try again.
type traffic struct {
	open, last atomic.Int64
	answered   sync.Map
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

func (t *traffic) wrap(next http.RoundTripper) http.RoundTripper {
	return transport(func(r *http.Request) (*http.Response, error) {
		t.open.Add(1)
		defer t.open.Add(-1)
		response, err := next.RoundTrip(r)
		if err == nil && response.StatusCode == http.StatusForbidden {
			fmt.Println("forbidden:", r.Method, r.URL)
			os.Exit(3)
		}
		target := path.Base(path.Dir(r.URL.Path))
		if strings.HasPrefix(r.URL.Path, "/apis/events.k8s.io/") {
			target = "events.k8s.io"
		}
		t.answered.Store(r.Method+" "+target, true)
		t.last.Store(time.Now().UnixMilli())
		return response, err
	})
}

// settle waits for what is sent in the background.
func (t *traffic) settle() {
	for t.last.Store(time.Now().UnixMilli()); t.open.Load() > 0 || time.Now().UnixMilli()-t.last.Load() < 250; {
		time.Sleep(10 * time.Millisecond)
	}
}

func (t *traffic) await(requests ...string) {
	for _, request := range requests {
		for _, seen := t.answered.Load(request); !seen; _, seen = t.answered.Load(request) {
			time.Sleep(10 * time.Millisecond)
		}
	}
}
