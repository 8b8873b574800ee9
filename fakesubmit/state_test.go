//go:build !unit

package fakesubmit_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

type object interface {
	metav1.Object
	runtime.Object
}

// list reads, from the API server itself, every object of a kind that a submitter makes.
func (r *trial) list() []object {
	g, client := NewWithT(r.t), kube(r.t).CoreV1().RESTClient()

	var objects []object
	for _, path := range []string{
		"/api/v1/namespaces/%s/pods",
		"/api/v1/namespaces/%s/services",
		"/api/v1/namespaces/%s/configmaps",
		"/api/v1/namespaces/%s/secrets",
		"/api/v1/namespaces/%s/persistentvolumeclaims",
		"/apis/networking.k8s.io/v1/namespaces/%s/networkpolicies",
	} {
		request := client.Get().UseProtobufAsDefault().AbsPath(fmt.Sprintf(path, r.namespace))
		list, err := request.Do(r.t.Context()).Get()
		g.Expect(err).NotTo(HaveOccurred())

		items, err := meta.ExtractList(list)
		g.Expect(err).NotTo(HaveOccurred())
		for _, item := range items {
			objects = append(objects, item.(object))
		}
	}
	return objects
}

// left returns the objects that have appeared since the trial began.
func (r *trial) left() []object {
	return slices.DeleteFunc(r.list(), func(o object) bool {
		existed := slices.ContainsFunc(r.earlier, func(earlier object) bool { return earlier.GetUID() == o.GetUID() })
		return existed || o.GetName() == "kube-root-ca.crt"
	})
}

// summary names each object that is left, and says whether the driver owns it and whether it is being deleted.
func (r *trial) summary() []string {
	var lines []string
	left := r.left()
	for _, o := range left {
		line := r.normalise(o.GetName())
		if owner := metav1.GetControllerOf(o); owner != nil && owner.Kind == "Pod" && owner.UID == left[0].GetUID() {
			line += " owned"
		}
		if o.GetDeletionTimestamp() != nil {
			line += " deleted"
		}
		lines = append(lines, line)
	}

	slices.Sort(lines)
	return lines
}

// state renders all that is left in full, without what differs from one run to the next.
func (r *trial) state(edits ...func(object)) string {
	var documents, uids []string
	for _, o := range r.list() {
		uids = append(uids, string(o.GetUID()), "uid-of-"+o.GetName())
	}

	for _, o := range r.left() {
		deleted := o.GetDeletionTimestamp() != nil
		for _, edit := range append(edits, stabilise) {
			edit(o)
		}

		text, err := yaml.Marshal(o)
		NewWithT(r.t).Expect(err).NotTo(HaveOccurred())
		document := fmt.Sprintf("# %T %s deleted=%t\n%s", o, o.GetName(), deleted, text)
		documents = append(documents, r.normalise(strings.NewReplacer(uids...).Replace(document)))
	}

	slices.Sort(documents)
	return strings.Join(documents, "---\n")
}

func stabilise(o object) {
	o.SetResourceVersion("")
	o.SetGeneration(0)
	o.SetManagedFields(nil)
	o.SetCreationTimestamp(metav1.Time{})
	o.SetDeletionTimestamp(nil)

	switch o := o.(type) {
	case *corev1.Pod:
		o.Status, o.Spec.NodeName = corev1.PodStatus{}, ""
		slices.SortFunc(o.Spec.Volumes, func(a, b corev1.Volume) int { return cmp.Compare(a.Name, b.Name) })
		for _, c := range o.Spec.Containers {
			slices.SortFunc(c.VolumeMounts, func(a, b corev1.VolumeMount) int { return cmp.Compare(a.Name, b.Name) })
			slices.SortFunc(c.Env, func(a, b corev1.EnvVar) int { return cmp.Compare(a.Name, b.Name) })
		}
	case *corev1.ConfigMap:
		if _, ok := o.Data["spark.properties"]; ok {
			o.Data["spark.properties"] = "..."
		}
	}
}
