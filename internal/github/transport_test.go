package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

func TestRateLimitsAreWaitedOutWithinABound(t *testing.T) {
	const minute = time.Minute
	secondary := "You have exceeded a secondary rate limit."
	for name, c := range map[string]struct {
		fault  githubtest.Fault
		times  int
		waits  []time.Duration
		giveUp bool
	}{
		"429":                {githubtest.Answer(429, "Slow down", "Retry-After", "7"), 2, []time.Duration{7 * time.Second, 7 * time.Second}, false},
		"403 with a wait":    {githubtest.Answer(403, "Slow down", "Retry-After", "30"), 1, []time.Duration{30 * time.Second}, false},
		"403 by its message": {githubtest.Answer(403, secondary), 2, []time.Duration{minute, 2 * minute}, false},
		"a reset soon":       {githubtest.PrimaryLimit(2 * minute), 1, []time.Duration{2*minute + time.Second}, false},
		"a reset in an hour": {githubtest.PrimaryLimit(time.Hour), 99, nil, true},
		"no end":             {githubtest.Answer(429, "Slow down"), 99, []time.Duration{minute, 2 * minute, minute}, true},
		"no end and no wait": {githubtest.Faults["429"], 99, make([]time.Duration, 10), true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Replace(roleFile, "line 9\n", "grant a get\n")
			s.Commit()
			s.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
				if r.Method == http.MethodPost && c.times > 0 {
					c.times--
					c.fault(w, r, serve)
				} else {
					serve(w, r)
				}
			}
			err := s.publish(s.Head(), s.review())
			if !slices.Equal(s.waits, c.waits) || errors.Is(err, ErrRateLimited) != c.giveUp || Refused(err) || (len(s.ReviewComments) == 1) == c.giveUp {
				t.Errorf("%d comments and %v after waiting %v, want %v", len(s.ReviewComments), err, s.waits, c.waits)
			}
		})
	}
}

// The library would refuse the next request by itself, even where the limit is reset in a second.
func TestTheLastRequestOfALimitDoesNotEndTheRun(t *testing.T) {
	s := newScene(t)
	s.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		w.Header().Set("X-Ratelimit-Remaining", "0")
		w.Header().Set("X-Ratelimit-Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
		serve(w, r)
	}
	if err := s.publish(s.Head(), s.review()); err != nil {
		t.Error(err)
	}
}

func TestManyWritesAreSpacedOut(t *testing.T) {
	s := newScene(t)
	for i := range 25 {
		s.Replace(roleFile, fmt.Sprintf("line %d\n", i+1), fmt.Sprintf("grant g%d get\n", i))
	}
	s.Commit()
	s.Fail("/reviews", http.StatusUnprocessableEntity)
	err := s.publish(s.Head(), s.review())
	if want := slices.Repeat([]time.Duration{time.Second}, len(s.Writes())-unpacedWrites); err != nil || len(s.ReviewComments) != 25 || !slices.Equal(s.waits, want) {
		t.Errorf("%d comments and %v after waiting %v, want %v", len(s.ReviewComments), err, s.waits, want)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestOnlyARepeatableRequestIsSentAgainAfterATimeout(t *testing.T) {
	for method, want := range map[string]int{http.MethodGet: 3, http.MethodPatch: 3, http.MethodPost: 1} {
		synctest.Test(t, func(t *testing.T) { // its clock jumps when all wait
			tries := 0
			silent := roundTripper(func(r *http.Request) (*http.Response, error) {
				if body, _ := io.ReadAll(r.Body); string(body) == "text" {
					tries++
				}
				<-r.Context().Done()
				return nil, r.Context().Err()
			})
			request, _ := http.NewRequestWithContext(t.Context(), method, "/", strings.NewReader("text"))
			response, err := (&transport{next: silent, sleep: sleep}).RoundTrip(request)
			if err == nil {
				response.Body.Close()
			}
			if tries != want || !errors.Is(err, context.DeadlineExceeded) || !transient(err) {
				t.Errorf("%s: %v after %d tries, want %d", method, err, tries, want)
			}
		})
	}
}

func TestAnAppThatCannotLearnItsNamePostsNothingAgain(t *testing.T) {
	for name, entry := range map[string]string{
		"a server's error": `{"message": "Something went wrong while executing your query."}`,
		"a rate limit":     `{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Login = "rbac-app[bot]"
			s.Replace(roleFile, "line 9\n", "grant a get\n")
			first := s.publish(s.Commit(), s.review())
			s.Writes()
			s.FailFirst("/graphql", func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
				fmt.Fprintf(w, `{"errors": [%s]}`, entry)
			})
			second := s.publish(s.Head(), s.review())
			if writes := s.Writes(); first != nil || second == nil || len(writes) > 0 {
				t.Errorf("%v, then %v after writing %v", first, second, writes)
			}
		})
	}
}
