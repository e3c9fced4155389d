//go:build real

package copies_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestControllerGenLeavesTheFixedRoleAsItIs(t *testing.T) {
	o := checkOut(t)
	for seed := range 30 {
		o.settle(seed)
		ours := o.read(generated)
		o.run("make", "manifests")
		if diff := cmp.Diff(o.read(generated), ours); diff != "" {
			t.Errorf("seed %d: -controller-gen +ours:\n%s", seed, diff)
		}
	}
}
