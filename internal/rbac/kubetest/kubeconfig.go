//go:build real

package kubetest

import "path/filepath"

// Kubeconfig returns the file with which kubectl reaches the server.
func (s *Server) Kubeconfig() string { return filepath.Join(s.dir, "kubeconfig") }
