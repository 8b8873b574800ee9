package existing

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// AdaptPod implements clusters.Borrowed. It merges the pod template into the pod, adds the pull secret, and fills in
// whatever Pod Security "restricted" and a ResourceQuota require and neither of them sets.
func (c *Cluster) AdaptPod(pod *corev1.Pod) error {
	return adapt(pod, c.template, c.opts.Image, c.pullSecretName())
}

func adapt(pod *corev1.Pod, template corev1.PodTemplateSpec, standIn, pullSecret string) error {
	// Spark asks for a core and over a gigabyte, of which the stand-in uses none.
	for i, container := range pod.Spec.Containers {
		if container.Image == standIn {
			pod.Spec.Containers[i].Resources = corev1.ResourceRequirements{}
		}
	}

	if err := merge(pod, template); err != nil {
		return fmt.Errorf("merging the pod template: %w", err)
	}

	secret := corev1.LocalObjectReference{Name: pullSecret}
	if pullSecret != "" && !slices.Contains(pod.Spec.ImagePullSecrets, secret) {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, secret)
	}

	restrictPod(&pod.Spec)
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			restrictContainer(&containers[i])
			resources := &containers[i].Resources
			defaultResource(resources, corev1.ResourceCPU, resource.MustParse("10m"), resource.MustParse("200m"))
			defaultResource(resources, corev1.ResourceMemory, resource.MustParse("32Mi"), resource.MustParse("64Mi"))
		}
	}
	return nil
}

// merge lets the template win, except in what makes the pod the subject of the experiment: its own labels and
// annotations, its node, its restart policy, and what its containers run.
func merge(pod *corev1.Pod, template corev1.PodTemplateSpec) error {
	pod.Labels = labels.Merge(template.Labels, pod.Labels)
	pod.Annotations = labels.Merge(template.Annotations, pod.Annotations)

	patch := template.Spec.DeepCopy()
	patch.NodeName, patch.RestartPolicy = "", ""
	if pod.Spec.NodeName != "" {
		patch.NodeSelector, patch.Affinity = nil, nil
	}
	patch.Tolerations = slices.Concat(pod.Spec.Tolerations, patch.Tolerations)

	// The template's one container applies to each of the pod's.
	var model corev1.Container
	if len(patch.Containers) > 0 {
		model = patch.Containers[0]
	}
	patch.Containers = []corev1.Container{}
	for i, container := range pod.Spec.Containers {
		if len(model.Resources.Requests)+len(model.Resources.Limits) > 0 {
			pod.Spec.Containers[i].Resources = corev1.ResourceRequirements{}
		}
		model.Name, model.Image, model.Command, model.Args = container.Name, "", nil, nil
		patch.Containers = append(patch.Containers, model)
	}
	return patchSpec(&pod.Spec, patch)
}

func patchSpec(spec, patch *corev1.PodSpec) error {
	original, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	changes, err := json.Marshal(patch)
	if err != nil {
		return err
	}

	merged, err := strategicpatch.StrategicMergePatch(original, changes, corev1.PodSpec{})
	if err != nil {
		return err
	}
	*spec = corev1.PodSpec{}
	return json.Unmarshal(merged, spec)
}

// restrictPod names no user: the image does, and some clusters assign one.
func restrictPod(spec *corev1.PodSpec) {
	security := cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{})
	if security.RunAsUser == nil || *security.RunAsUser != 0 {
		security.RunAsNonRoot = cmp.Or(security.RunAsNonRoot, new(true))
	}
	if security.SeccompProfile == nil {
		security.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	}
	spec.SecurityContext = security
}

func restrictContainer(container *corev1.Container) {
	security := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
	if security.Privileged != nil && *security.Privileged {
		return
	}

	security.AllowPrivilegeEscalation = cmp.Or(security.AllowPrivilegeEscalation, new(false))
	security.Capabilities = cmp.Or(security.Capabilities, &corev1.Capabilities{})
	if len(security.Capabilities.Drop) == 0 {
		security.Capabilities.Drop = []corev1.Capability{"ALL"}
	}
	container.SecurityContext = security
}

// defaultResource fills in a missing request or limit, keeping the request within the limit.
func defaultResource(r *corev1.ResourceRequirements, name corev1.ResourceName, request, limit resource.Quantity) {
	if r.Requests == nil {
		r.Requests = corev1.ResourceList{}
	}
	if r.Limits == nil {
		r.Limits = corev1.ResourceList{}
	}

	if given, ok := r.Requests[name]; ok {
		request = given
	} else if given, ok := r.Limits[name]; ok && given.Cmp(request) < 0 {
		request = given
	}

	if given, ok := r.Limits[name]; ok {
		limit = given
	} else if request.Cmp(limit) > 0 {
		limit = request
	}

	r.Requests[name], r.Limits[name] = request, limit
}
