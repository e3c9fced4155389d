package githubtest

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"
)

// Fault answers a request in a way that GitHub sometimes does. serve gives the usual answer.
type Fault func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

// Faults are the passing faults, by name. None asks for a wait of more than a second.
var Faults = map[string]Fault{
	"429":                    Answer(http.StatusTooManyRequests, "Too many requests", "Retry-After", "0"),
	"403 secondary limit":    Answer(http.StatusForbidden, "You have exceeded a secondary rate limit.", "Retry-After", "0"),
	"403 primary limit":      PrimaryLimit(0),
	"500":                    Answer(http.StatusInternalServerError, "Server Error"),
	"502 after the effect":   AfterEffect(Answer(http.StatusBadGateway, "Server Error")),
	"no answer":              hangUp,
	"no answer after effect": AfterEffect(hangUp),
}

// Answer refuses with a status and headers, given as names and values.
func Answer(status int, message string, headers ...string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		refusal(status, message).write(w)
	}
}

// PrimaryLimit says that no request is left until the reset.
func PrimaryLimit(untilReset time.Duration) Fault {
	now := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	return Answer(http.StatusForbidden, "API rate limit exceeded for installation.", "Date", now.Format(http.TimeFormat),
		"X-Ratelimit-Remaining", "0", "X-Ratelimit-Reset", strconv.FormatInt(now.Add(untilReset).Unix(), 10))
}

// AfterEffect carries the request out before the fault.
func AfterEffect(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		serve(httptest.NewRecorder(), r)
		fault(w, r, serve)
	}
}

func hangUp(http.ResponseWriter, *http.Request, http.HandlerFunc) { panic(http.ErrAbortHandler) }

// FailFirst gives a fault to the first try of each request whose "METHOD path" contains the text.
func (s *Server) FailFirst(text string, fault Fault) {
	tried := map[string]bool{}
	s.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if name := s.Requests[len(s.Requests)-1]; !tried[name] && strings.Contains(name, text) {
			tried[name] = true
			fault(w, r, serve)
		} else {
			serve(w, r)
		}
	}
}
