package githubtest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Threads returns the first comment of each thread that is not resolved.
func (s *Server) Threads() []*ReviewComment {
	return slices.DeleteFunc(slices.Clone(s.ReviewComments), func(c *ReviewComment) bool { return c.InReplyTo != 0 || c.ResolvedBy != "" })
}

// Current returns a comment as it reads at the head: moved with its lines, or with no Line once they have changed.
func (s *Server) Current(c *ReviewComment) ReviewComment { return s.follow(*c, s.Head()) }

// StartThread adds an inline comment by someone else, at the place of another.
func (s *Server) StartThread(beside *ReviewComment, login, body string) *ReviewComment {
	c := *beside
	s.store(&c)
	c.User, c.Body, c.ResolvedBy = User{login}, body, ""
	return &c
}

// Reply answers a thread's first comment.
func (s *Server) Reply(to *ReviewComment, login, body string) *ReviewComment {
	reply := s.StartThread(to, login, body)
	reply.InReplyTo = to.ID
	return reply
}

func (s *Server) reviewComment(id string) int {
	return slices.IndexFunc(s.ReviewComments, func(c *ReviewComment) bool { return strconv.Itoa(c.ID) == id })
}

func (s *Server) editReviewComment(r request) answer {
	var edit struct{ Body string }
	s.decode(r, &edit)
	i := s.reviewComment(r.PathValue("id"))
	switch {
	case i < 0:
		return refusal(http.StatusNotFound, "Not Found")
	case edit.Body == "" || len(edit.Body) > maxBody:
		return invalid("Body is blank or too long (maximum is 65536 characters)")
	}
	s.ReviewComments[i].Body = edit.Body
	return answer{status: http.StatusOK, body: s.Current(s.ReviewComments[i])}
}

func (s *Server) deleteReviewComment(r request) answer {
	i := s.reviewComment(r.PathValue("id"))
	if i < 0 {
		return refusal(http.StatusNotFound, "Not Found")
	}
	s.ReviewComments = slices.Delete(slices.Clone(s.ReviewComments), i, i+1)
	return answer{status: http.StatusNoContent}
}

const threadPrefix = "PRRT_"

// graphQL knows each query by a field that it names, and answers with all that a client may ask of it.
func (s *Server) graphQL(r request) answer {
	var call struct {
		Query     string
		Variables struct{ After, Thread string }
	}
	switch s.decode(r, &call); {
	case s.NoGraphQL:
		return refusal(http.StatusNotFound, "Not Found")
	case strings.Contains(call.Query, "resolveReviewThread"):
		return s.resolveThread(call.Variables.Thread)
	case strings.Contains(call.Query, "reviewThreads"):
		return graphQLData(fields{"repository": fields{"pullRequest": fields{"reviewThreads": s.threadsAfter(call.Variables.After)}}})
	case strings.Contains(call.Query, "viewer"):
		return graphQLData(fields{"viewer": User{s.Login}})
	}
	return graphQLRefusal("", "the test server does not know this query")
}

func graphQLData(data fields) answer {
	return answer{status: http.StatusOK, body: fields{"data": data}}
}

func graphQLRefusal(kind, message string) answer {
	return answer{status: http.StatusOK, body: fields{"data": nil, "errors": []fields{{"type": kind, "message": message}}}}
}

func (s *Server) threadsAfter(cursor string) fields {
	var nodes []fields
	for _, c := range s.ReviewComments {
		if c.InReplyTo != 0 {
			continue
		}
		id := strconv.Itoa(c.ID)
		node := fields{"id": threadPrefix + id, "isResolved": c.ResolvedBy != "", "resolvedBy": nil, "comments": fields{"nodes": []fields{{"fullDatabaseId": id}}}}
		if c.ResolvedBy != "" {
			node["resolvedBy"] = User{c.ResolvedBy}
		}
		nodes = append(nodes, node)
	}
	start, _ := strconv.Atoi(cursor)
	end := min(start+100, len(nodes))
	return fields{"nodes": nodes[start:end], "pageInfo": fields{"hasNextPage": end < len(nodes), "endCursor": strconv.Itoa(end)}}
}

func (s *Server) resolveThread(node string) answer {
	i := s.reviewComment(strings.TrimPrefix(node, threadPrefix))
	switch {
	case !s.CanResolve || s.ReadOnly:
		return graphQLRefusal("FORBIDDEN", "Resource not accessible by integration")
	case i < 0:
		return graphQLRefusal("NOT_FOUND", "Could not resolve to a node with the global id of '"+node+"'")
	}
	s.ReviewComments[i].ResolvedBy = s.Login
	return graphQLData(fields{"resolveReviewThread": fields{"thread": fields{"isResolved": true}}})
}
