package githubtest

import (
	"encoding/base64"
	"net/http"
)

func created(id string) answer { return answer{status: http.StatusCreated, body: fields{"sha": id}} }

func (s *Server) createBlob(r request) answer {
	var blob struct{ Content, Encoding string }
	if s.decode(r, &blob); blob.Encoding == "base64" {
		content, err := base64.StdEncoding.DecodeString(blob.Content)
		if err != nil {
			return invalid("content is not valid Base64")
		}
		blob.Content = string(content)
	}
	s.Write(".git/blob", blob.Content)
	return created(s.Git("hash-object", "-w", "--no-filters", ".git/blob"))
}

// createTree borrows the index. Without base_tree, every other file vanishes.
func (s *Server) createTree(r request) answer {
	var tree struct {
		Base string `json:"base_tree"`
		Tree []struct{ Path, Mode, SHA string }
	}
	s.decode(r, &tree)
	defer s.Git("read-tree", "HEAD")
	if s.Git("read-tree", "--empty"); tree.Base != "" {
		if kind, _ := s.tryGit("cat-file", "-t", tree.Base); kind != "tree" {
			return invalid("base_tree is not a valid tree oid")
		}
		s.Git("read-tree", tree.Base)
	}
	for _, entry := range tree.Tree {
		if _, err := s.tryGit("update-index", "--add", "--replace", "--cacheinfo", entry.Mode, entry.SHA, entry.Path); err != nil {
			return invalid("Invalid tree info")
		}
	}
	return created(s.Git("write-tree"))
}

func (s *Server) createCommit(r request) answer {
	var commit struct {
		Message, Tree string
		Parents       []string
	}
	s.decode(r, &commit)
	args := []string{"commit-tree", "-m", commit.Message}
	for _, parent := range commit.Parents {
		args = append(args, "-p", parent)
	}
	id, err := s.tryGit(append(args, commit.Tree)...)
	if err != nil {
		return invalid("Tree or parent SHA does not exist")
	}
	return created(id)
}

func (s *Server) getBranch(request) answer {
	if s.Fork {
		return refusal(http.StatusNotFound, "Not Found")
	}
	return answer{status: http.StatusOK, body: fields{"ref": "refs/heads/" + branch, "object": fields{"sha": s.Head()}}}
}

func (s *Server) updateBranch(r request) answer {
	var update struct {
		SHA   string
		Force bool
	}
	s.decode(r, &update)
	_, notAhead := s.tryGit("merge-base", "--is-ancestor", branch, update.SHA)
	switch {
	case s.Fork:
		return refusal(http.StatusUnprocessableEntity, "Reference does not exist")
	case s.Protected:
		return refusal(http.StatusUnprocessableEntity, "Changes must be made through a pull request.")
	case notAhead != nil && !update.Force:
		return refusal(http.StatusUnprocessableEntity, "Update is not a fast forward")
	}
	s.Git("reset", "--quiet", "--hard", update.SHA)
	return s.getBranch(r)
}
