package marks

import (
	"testing"

	"github.com/rbacbot/rbacbot/internal/object"
)

func TestTheLowestTierSpeaks(t *testing.T) {
	const (
		role        = "apiVersion: rbac.authorization.k8s.io/v1, kind: Role"
		clusterRole = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole"
		account     = "apiVersion: v1, kind: ServiceAccount"
		id          = "argocd.argoproj.io/tracking-id: "
		argo        = "argocd.argoproj.io/instance: "
		instance    = "app.kubernetes.io/instance: "
		release     = "meta.helm.sh/release-name: "
		fluxRelease = "helm.toolkit.fluxcd.io/name: r, helm.toolkit.fluxcd.io/namespace: flux, "
		fluxPath    = "kustomize.toolkit.fluxcd.io/name: k, kustomize.toolkit.fluxcd.io/namespace: flux, "
	)
	for name, c := range map[string]struct {
		kind, labels, annotations string
		tier                      Tier
		owner                     string
	}{
		"a HelmRelease before all":     {role, fluxRelease + fluxPath + argo + "a", release + "h", FluxHelmRelease, "r"},
		"a Kustomization":              {role, fluxPath + argo + "a", "", FluxKustomization, "k"},
		"half of Flux's labels":        {role, "helm.toolkit.fluxcd.io/name: r", "", Unmarked, ""},
		"an id before the label":       {role, argo + "b", id + "'a:rbac.authorization.k8s.io/Role:web/x:y'", ArgoCDTrackingID, "a"},
		"an id in the core group":      {account, "", id + "'team_a:/ServiceAccount:web/x:y'", ArgoCDTrackingID, "a"},
		"any namespace, cluster-wide":  {clusterRole, "", id + "'a:rbac.authorization.k8s.io/ClusterRole:other/x:y'", ArgoCDTrackingID, "a"},
		"an id of another namespace":   {account, "", id + "'a:/ServiceAccount:other/x:y'", Unmarked, ""},
		"an id of another name":        {account, argo + "b", id + "'a:/ServiceAccount:web/x'", ArgoCDLabel, "b"},
		"an id of another kind":        {account, "", id + "'a:/Secret:web/x:y'", Unmarked, ""},
		"an id of another group":       {role, "", id + "'a:/Role:web/x:y'", Unmarked, ""},
		"an id with no colon":          {role, "", id + "a", Unmarked, ""},
		"an id with no Application":    {account, "", id + "':/ServiceAccount:web/x:y'", Unmarked, ""},
		"Argo CD's label before Helm":  {role, argo + "team_a", release + "h", ArgoCDLabel, "a"},
		"Helm before the instance":     {role, instance + "i", release + "h", HelmRelease, "h"},
		"empty values":                 {role, argo + "'', " + instance + "i", release + "''", InstanceLabel, "i"},
		"labels that only give a name": {role, "app: a, app.kubernetes.io/name: a, app.kubernetes.io/part-of: a", "", Unmarked, ""},
	} {
		t.Run(name, func(t *testing.T) {
			text := "{" + c.kind + ", metadata: {name: 'x:y', labels: {" + c.labels + "}, annotations: {" + c.annotations + "}}}"
			objects, err := object.Decode("a.yaml", object.PlainLines("a.yaml", text), "web")
			if err != nil {
				t.Fatal(err)
			}
			mark := Of(objects[0], "")
			if mark.Tier != c.tier || mark.Owner != c.owner {
				t.Errorf("got %+v, want tier %d and owner %q", mark, c.tier, c.owner)
			}
			if objects[0].Field(mark.Field...).Node == nil {
				t.Errorf("the object has no field %v", mark.Field)
			}
		})
	}
}
