package helm

import (
	"sync"

	"github.com/rbacbot/rbacbot/internal/tree"
)

// steps passes on which template is being executed while several charts are at work.
// When one is done it names another's again, so that a broken limit is put down to the one that never ends.
type steps struct {
	tell func(files *tree.Tree, path string)

	mutex  sync.Mutex
	active map[*Chart]string
}

func (s *steps) enter(c *Chart, path string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.active[c] = path
	s.tell(c.files, path)
}

func (s *steps) leave(c *Chart) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.active, c)
	for other, path := range s.active {
		s.tell(other.files, path)
	}
}
