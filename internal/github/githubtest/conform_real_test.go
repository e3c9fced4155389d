//go:build real

package githubtest

import "testing"

type errorCounter struct {
	testing.TB
	count int
}

func (e *errorCounter) Errorf(string, ...any) { e.count++ }

func TestRealDescriptionsCatchBadRequests(t *testing.T) {
	for body, path := range map[string]string{
		`{"event": "SHOUT", "body": "b"}`: reviews,
		`{"event": "COMMENT", "body": "b", "comments": [{"path": "a", "body": "b", "subject_type": "file"}]}`: reviews,
		`{"query": "query { viewer { nickname } }"}`:                                                          "/api/graphql",
	} {
		counter := &errorCounter{TB: t}
		if post(t, changed(counter), path, body); counter.count != 1 {
			t.Errorf("%s: %d complaints, want 1", body, counter.count)
		}
	}
}
