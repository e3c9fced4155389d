// A controller that reconciles one Tree, makes each kind of call once, and ends.
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "example.com/orchard/api/v1"
)

type reconciler struct {
	client.Client
	direct    client.Reader
	clientset kubernetes.Interface
	dynamic   dynamic.Interface
	core      record.EventRecorder
	events    events.EventRecorder
	traffic   *traffic
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	here, name := req.Namespace, metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}
	var tree v1.Tree
	must(r.Get(ctx, req.NamespacedName, &tree))
	must(r.Status().Update(ctx, &tree))

	// Through the cache, past it, and of the kinds that it leaves out.
	must(r.Get(ctx, req.NamespacedName, &corev1.Pod{}))
	must(r.direct.Get(ctx, req.NamespacedName, &appsv1.Deployment{}))
	must(r.List(ctx, &corev1.SecretList{}, client.InNamespace(here)))
	set := &unstructured.Unstructured{}
	set.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DaemonSet"))
	must(r.Get(ctx, req.NamespacedName, set))

	notes := &corev1.ConfigMap{ObjectMeta: name}
	for _, text := range []string{"first", "second"} {
		_, err := ctrl.CreateOrUpdate(ctx, r.Client, notes, func() error { notes.Data = map[string]string{"text": text}; return nil })
		for must(err); r.Get(ctx, req.NamespacedName, &corev1.ConfigMap{}) != nil; {
			time.Sleep(10 * time.Millisecond)
		}
	}
	account := &corev1.ServiceAccount{ObjectMeta: name}
	must(ctrl.SetControllerReference(notes, account, r.Scheme()))
	save(ctx, r, account)
	save(ctx, r, &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{batchv1.GroupName}, Resources: []string{"cronjobs"}, Verbs: []string{"get", "delete"}},
	}})
	must(r.Patch(ctx, account, client.RawPatch(types.MergePatchType, []byte("{}"))))
	must(r.Delete(ctx, account))
	must(r.DeleteAllOf(ctx, &corev1.PodTemplate{}, client.InNamespace(here)))

	_, err := r.clientset.AppsV1().StatefulSets(here).GetScale(ctx, req.Name, metav1.GetOptions{})
	must(err)
	_, err = r.dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("replicasets")).Namespace(here).List(ctx, metav1.ListOptions{})
	must(err)
	factory := informers.NewSharedInformerFactoryWithOptions(r.clientset, 0, informers.WithNamespace(here))
	factory.Core().V1().LimitRanges().Informer()
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())

	for range 2 {
		r.core.Event(&tree, corev1.EventTypeNormal, "Seen", "seen")
		r.events.Eventf(&tree, nil, corev1.EventTypeNormal, "Pruned", "Prune", "pruned")
		r.traffic.settle()
	}
	r.traffic.await("PUT leases", "PATCH events", "PATCH events.k8s.io")
	os.Exit(0)
	return ctrl.Result{}, nil
}

func save(ctx context.Context, c client.Writer, o client.Object) { must(c.Create(ctx, o)) }

func must(err error) {
	if client.IgnoreNotFound(err) != nil {
		log.Fatal(err)
	}
}

func main() {
	ctrl.SetLogger(logr.Discard())
	scheme.Scheme.AddKnownTypes(v1.GroupVersion, &v1.Tree{}, &v1.TreeList{})
	metav1.AddToGroupVersion(scheme.Scheme, v1.GroupVersion)
	config, namespace, seen := ctrl.GetConfigOrDie(), os.Args[1], &traffic{}
	config.Wrap(seen.wrap)
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		LeaderElection: true, LeaderElectionID: "orchard", LeaderElectionNamespace: namespace,
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Client:  client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},
		Metrics: server.Options{BindAddress: "0"},
	})
	must(err)
	must(ctrl.NewControllerManagedBy(mgr).For(&v1.Tree{}).Owns(&corev1.Service{}).Complete(&reconciler{
		Client: mgr.GetClient(), direct: mgr.GetAPIReader(), clientset: kubernetes.NewForConfigOrDie(config), dynamic: dynamic.NewForConfigOrDie(config),
		core: mgr.GetEventRecorderFor("orchard"), events: mgr.GetEventRecorder("orchard"), traffic: seen,
	}))
	must(mgr.Start(context.Background()))
}
