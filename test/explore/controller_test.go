package explore_test

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// shop is a controller that has nothing to do with Spark. It gives each Order a receipt, which is a ConfigMap, and
// marks it Billed. With no fault, all its variants do that correctly.
type shop struct{ client.Client }

var variants = map[string]func(shop, context.Context, *unstructured.Unstructured) error{
	"corrected": shop.receiptFirst,
	"broken":    shop.statusFirst,
	"stale":     shop.trustCache,
}

func (s shop) receiptFirst(ctx context.Context, order *unstructured.Unstructured) error {
	if s.Get(ctx, client.ObjectKeyFromObject(order), &corev1.ConfigMap{}) != nil {
		if err := s.Apply(ctx, receiptToApply(order), client.FieldOwner("shop")); err != nil {
			return err
		}
	}
	return s.mark(ctx, order, "Billed")
}

// statusFirst takes its own status as proof of a receipt that it has yet to write.
func (s shop) statusFirst(ctx context.Context, order *unstructured.Unstructured) error {
	if phase(order) == "Billed" {
		return nil
	}
	if err := s.mark(ctx, order, "Billed"); err != nil {
		return err
	}
	return s.Create(ctx, receipt(order))
}

// trustCache generates the receipt's name, and hopes that its cache shows the receipt within a while.
func (s shop) trustCache(ctx context.Context, order *unstructured.Unstructured) error {
	if phase(order) == "" {
		return s.mark(ctx, order, "Taken")
	}

	cached := func(ctx context.Context) (bool, error) {
		var receipts corev1.ConfigMapList
		err := s.List(ctx, &receipts, client.InNamespace(order.GetNamespace()), client.HasLabels{"order"})
		return len(receipts.Items) > 0, err
	}

	found, err := cached(ctx)
	if err != nil {
		return err
	}

	if !found {
		r := receipt(order)
		r.Name, r.GenerateName = "", "receipt-"
		if err := s.Create(ctx, r); err != nil {
			return err
		}
		_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 1500*time.Millisecond, true, cached)
	}
	return s.mark(ctx, order, "Billed")
}

func receipt(order *unstructured.Unstructured) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name: order.GetName(), Namespace: order.GetNamespace(), Labels: map[string]string{"order": order.GetName()},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(order, order.GroupVersionKind())},
	}}
}

func receiptToApply(order *unstructured.Unstructured) runtime.ApplyConfiguration {
	r := receipt(order)
	applied := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
	applied.SetName(r.Name)
	applied.SetNamespace(r.Namespace)
	applied.SetLabels(r.Labels)
	applied.SetOwnerReferences(r.OwnerReferences)
	return client.ApplyConfigurationFromUnstructured(applied)
}

func phase(order *unstructured.Unstructured) string {
	text, _, _ := unstructured.NestedString(order.Object, "status", "phase")
	return text
}

func (s shop) mark(ctx context.Context, order *unstructured.Unstructured, to string) error {
	if phase(order) == to {
		return nil
	}
	order.Object["status"] = map[string]any{"phase": to, "at": time.Now().Format(time.RFC3339)}
	return s.Status().Update(ctx, order)
}

func newOrder() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "shop.example.com/v1", "kind": "Order"}}
}

// runShop listens on nothing, and watches all namespaces, as operators commonly do.
func runShop(variant string) error {
	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}

	m, err := manager.New(cluster, manager.Options{
		Metrics: metrics.Options{BindAddress: "0"}, Client: client.Options{Cache: &client.CacheOptions{Unstructured: true}},
	})
	if err != nil {
		return err
	}

	s := shop{m.GetClient()}
	err = builder.ControllerManagedBy(m).For(newOrder()).Owns(&corev1.ConfigMap{}).Complete(
		reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			order := newOrder()
			if err := s.Get(ctx, request.NamespacedName, order); err != nil {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			return reconcile.Result{}, variants[variant](s, ctx, order)
		}))
	if err != nil {
		return err
	}

	return m.Start(context.Background())
}
