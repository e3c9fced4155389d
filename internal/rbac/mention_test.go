package rbac_test

import (
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/rbac"
)

func TestHandsOverTellsOwnershipFromFeatures(t *testing.T) {
	for want, paths := range map[bool]string{
		true: "rbac serviceAccount.create server.serviceAccount.enabled serviceAccount.operator.create createClusterRoles rbacEnabled enableRbac " +
			"rbac.useExistingRole existingServiceAccount rbac.existingRole.name sa.create",
		false: "controller.enabled createOperator rbac.leaderElection.enabled rbac.namespaced serviceAccount.name serviceAccount.automount existingSecret",
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := rbac.HandsOver(strings.Split(path, ".")); got != want {
				t.Errorf("%s: got %t", path, got)
			}
		}
	}
}
