//go:build real

package kubetest

import "path/filepath"

// Kubeconfig returns the file with which other programs reach the server.
func (s *Server) Kubeconfig() string { return filepath.Join(s.dir, "kubeconfig") }
