package gocode_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Each passes a client and an object from the function SELF on to the function NEXT.
var links = []string{
	`func SELF(c client.Client, o client.Object) { NEXT(c, o) }`,
	`func SELF(c client.Client, o client.Object) { next := NEXT; next(c, o) }`,
	`func SELF(c client.Client, o client.Object) { retry.OnError(func() { NEXT(c, o) }) }`,
	`func SELF(c client.Client, o client.Object) { for _, each := range []client.Object{o} { NEXT(c, each) } }`,
	`func SELF(c client.Client, o client.Object) { NEXT(client.NewDryRunClient(c), o.DeepCopyObject().(client.Object)) }`,
	`func SELF(c client.Client, o client.Object) { NEXT(c, sameSELF(o)) }; func sameSELF[T any](o T) T { return o }`,
	`func SELF(c client.Client, o client.Object) { tSELF{}.do(c, o) }; type tSELF struct{}; func (tSELF) do(c client.Client, o client.Object) { NEXT(c, o) }`,
}

// However a client and an object are handed on, the need lies where they are chosen, and another cluster's client has none.
func TestHelpersKeepClientAndObjectTogether(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		source := `package main
import (corev1 "k8s.io/api/core/v1"; "k8s.io/client-go/tools/clientcmd"; ctrl "sigs.k8s.io/controller-runtime"; "sigs.k8s.io/controller-runtime/pkg/client")
func main() {
	near, _ := client.New(ctrl.GetConfigOrDie(), client.Options{}); config, _ := clientcmd.RESTConfigFromKubeConfig(nil); far, _ := client.New(config, client.Options{})
	f0(near, &corev1.Pod{})
	f0(far, &corev1.Secret{})
	f0(near, &corev1.Node{})
}
`
		length := 1 + random.IntN(3)
		helpers := make([]string, length)
		for i := range helpers {
			helpers[i] = strings.NewReplacer("SELF", fmt.Sprint("f", i), "NEXT", fmt.Sprint("f", i+1)).Replace(links[random.IntN(len(links))]) + "\n"
		}
		source += strings.Join(helpers, "") + fmt.Sprintf("func f%d(c client.Client, o client.Object) { c.Delete(nil, o) }\n", length)
		files := filesOf(t, "testdata/module.txtar")
		files["main.go"] = []byte(source)
		if diff := cmp.Diff(map[string][]string{"main.go:5": {"delete pods"}, "main.go:7": {"delete nodes"}}, claims(read(files))); diff != "" {
			t.Fatalf("seed %d, -want +got:\n%s\n%s", seed, diff, source)
		}
	}
}
