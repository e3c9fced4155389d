//go:build real

package review_test

import (
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/remote/repotest"
)

func TestRealCorpusUpgradesFromARegistry(t *testing.T) {
	corpus.Dir(t)
	repotest.Isolate(t)
	registry := repotest.StartRegistry(t)
	registry.Login(t)
	testCorpusUpgrades(t, func(t *testing.T, _, _ string, archive []byte) string { return registry.Push(t, archive) })
}
