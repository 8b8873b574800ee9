package dump

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// readEvidence reads what explains the jobs of each namespace, and only what some pod gives a reason to read.
func (l *live) readEvidence(ctx context.Context, inUse []string) {
	pending, needsSecrets := map[string]bool{}, map[string]bool{}
	for _, pod := range l.Pods {
		if pod.Status.Phase != corev1.PodPending {
			continue
		}
		pending[pod.Namespace] = true
		for _, ref := range diagnose.Mounts(pod) {
			needsSecrets[pod.Namespace] = needsSecrets[pod.Namespace] || string(ref.Kind) == diagnose.KindSecret
		}
	}

	for _, namespace := range inUse {
		l.readVolumeSources(ctx, configMaps, namespace)
		if needsSecrets[namespace] {
			l.readVolumeSources(ctx, secrets, namespace)
		}

		err := l.list(ctx, events, namespace, metav1.ListOptions{})
		l.noteUnread("events", "there is less evidence", err)

		if pending[namespace] {
			err = l.get(ctx, namespaces, "", namespace)
			l.noteUnread("namespaces", "reapable does not heed a namespace's opt-out", err)
		}
	}
	l.explainLoneDrivers(ctx)
}

// explainLoneDrivers reads how many executors a running driver with none wants, and the quotas that may refuse them.
func (l *live) explainLoneDrivers(ctx context.Context) {
	hasExecutors := map[string]bool{}
	for _, pod := range l.Pods {
		if pod.Labels[spark.LabelRole] == spark.RoleExecutor && pod.Status.Phase == corev1.PodRunning {
			hasExecutors[pod.Labels[spark.LabelAppSelector]] = true
		}
	}

	hasLoneDriver := map[string]bool{}
	for _, pod := range l.Pods {
		isRunningDriver := pod.Labels[spark.LabelRole] == spark.RoleDriver && pod.Status.Phase == corev1.PodRunning
		if !isRunningDriver || hasExecutors[pod.Labels[spark.LabelAppSelector]] {
			continue
		}

		hasLoneDriver[pod.Namespace] = true
		for _, name := range slices.DeleteFunc(spark.SubmittedConfigMaps(pod), func(name string) bool { return !diagnose.IsSparkConf(name) }) {
			err := kube.IgnoreNotFound(l.get(ctx, configMaps, pod.Namespace, name))
			l.noteUnread("drivers' ConfigMaps", "only an application can say that its job lacks executors", err)
		}
	}

	for namespace := range hasLoneDriver {
		if err := l.list(ctx, quotas, namespace, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
			l.noteUnread("quotas", "there is less evidence", err)
		}
	}
}

func (l *live) readVolumeSources(ctx context.Context, source resource, namespace string) {
	err := l.listMetadata(ctx, source, namespace, metav1.ListOptions{})

	coverage := diagnose.All
	if err != nil {
		coverage = diagnose.None
	}
	l.Coverage[diagnose.Scope{Kind: source.kind, Namespace: namespace}] = coverage
	l.noteUnread(source.kind+"s", "a pod that may lack one is unknown", err)
}

func (l *live) readNodes(ctx context.Context) {
	if len(l.Pods) == 0 {
		return
	}

	// Few users may list nodes, and a pod's own conditions show a lost one too.
	if err := l.list(ctx, nodes, "", metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		l.noteUnread("nodes", "there is less evidence", err)
	}
}
