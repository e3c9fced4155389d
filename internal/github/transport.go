package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	requestTimeout = 30 * time.Second // GitHub itself gives up after ten
	maxLimitWait   = 5 * time.Minute  // for all the rate limits of one run
	maxLimitTries  = 6                // of one request, however short the waits
	unpacedWrites  = 20               // later ones are sent a second apart, as GitHub asks
)

// retryPauses are the waits before the second and the third try of a request that failed.
var retryPauses = []time.Duration{250 * time.Millisecond, 2 * time.Second}

// ErrRateLimited says that a rate limit lasts longer than a run waits.
var ErrRateLimited = errors.New("GitHub's rate limit is used up")

// transport waits out rate limits, and repeats the failed requests that cannot take effect twice.
// It carries one request at a time.
type transport struct {
	next   http.RoundTripper
	sleep  func(context.Context, time.Duration) error
	waited time.Duration
	writes int
}

type repeatableKey struct{}

// repeatable marks a POST as one that may be sent twice.
func repeatable(ctx context.Context) context.Context {
	return context.WithValue(ctx, repeatableKey{}, true)
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if request.Method != http.MethodGet {
		if t.writes++; t.writes > unpacedWrites {
			if err := t.sleep(ctx, time.Second); err != nil {
				return nil, err
			}
		}
	}
	pauses := retryPauses
	if request.Method == http.MethodPost && ctx.Value(repeatableKey{}) == nil {
		pauses = nil
	}
	for ; ; pauses = pauses[1:] {
		response, err := t.sendWithinLimits(request)
		failed := (err != nil && !errors.Is(err, ErrRateLimited)) || (err == nil && passing(response.StatusCode))
		if !failed || len(pauses) == 0 {
			return response, err
		}
		if err := t.sleep(ctx, pauses[0]); err != nil {
			return nil, err
		}
	}
}

// passing reports whether a status stands for a fault that may be over at the next try.
func passing(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// sendWithinLimits repeats any request that a rate limit turned away, since that one had no effect.
func (t *transport) sendWithinLimits(request *http.Request) (*http.Response, error) {
	for try := 0; ; try++ {
		response, body, err := t.send(request)
		if err != nil {
			return nil, err
		}
		if !limited(response, body) {
			// Knowing the reset, the library would refuse the next request instead of letting it wait.
			response.Header.Del("X-Ratelimit-Reset")
			return response, nil
		}
		wait := limitWait(response.Header, try)
		if t.waited+wait > maxLimitWait || try+1 == maxLimitTries {
			return nil, fmt.Errorf("%w; run the job again in %s", ErrRateLimited, max(wait, time.Minute).Round(time.Second))
		}
		t.waited += wait
		if err := t.sleep(request.Context(), wait); err != nil {
			return nil, err
		}
	}
}

// send makes one try. It reads the whole answer, so that one that breaks off fails here.
func (t *transport) send(request *http.Request) (response *http.Response, body []byte, err error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	if request = request.Clone(ctx); request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	if response, err = t.next.RoundTrip(request); err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, body, err
}

func limited(response *http.Response, body []byte) bool {
	usedUp := response.Header.Get("X-Ratelimit-Remaining") == "0"
	switch response.StatusCode {
	case http.StatusTooManyRequests:
		return true
	case http.StatusForbidden: // a secondary limit may show in the message alone
		return usedUp || response.Header.Get("Retry-After") != "" || bytes.Contains(body, []byte("rate limit"))
	}
	return usedUp && bytes.Contains(body, []byte(`"RATE_LIMITED"`)) // GraphQL answers 200
}

func limitWait(header http.Header, try int) time.Duration {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	reset, resetErr := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
	now, dateErr := http.ParseTime(header.Get("Date")) // the runner's clock may be off
	if resetErr == nil && dateErr == nil && header.Get("X-Ratelimit-Remaining") == "0" {
		return max(time.Unix(reset, 0).Sub(now), 0) + time.Second
	}
	return time.Minute << try
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

// transient reports whether a request got a server's error or no answer. It may have taken effect.
func transient(err error) bool {
	if err == nil || errors.Is(err, ErrRateLimited) {
		return false
	}
	if answer, answered := errors.AsType[graphQLError](err); answered {
		return strings.HasPrefix(answer.Message, "Something went wrong") // its 5xx, which has no type
	}
	return status(err) == 0 || passing(status(err))
}

// createOnce sends a POST until it has taken effect. GitHub can store a write and still answer 502,
// and takes no idempotency key, so arrived must look before each further try.
func (c *Client) createOnce(ctx context.Context, create func() error, arrived func() (bool, error)) error {
	for try := 0; ; try++ {
		err := create()
		if !transient(err) {
			return err
		}
		if c.sleep(ctx, retryPauses[min(try, len(retryPauses)-1)]) != nil {
			return err
		}
		if done, lookErr := arrived(); done {
			return nil
		} else if lookErr != nil || try == len(retryPauses) {
			return errors.Join(err, lookErr)
		}
	}
}
