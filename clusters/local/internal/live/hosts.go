package live

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// apiServerName is where Spark looks for the API server from inside a pod.
const apiServerName = "kubernetes.default.svc"

// hosts returns the /etc/hosts that stands in for DNS. It has the Services of the pod's namespace as they are now,
// which is enough for an executor to find its driver.
func (e *Engine) hosts(ctx context.Context, c *container) (string, error) {
	services, err := e.opts.Client.CoreV1().Services(c.pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	return hostsFile(c, services.Items, append(e.containers(c.pod.Namespace), c)), nil
}

func hostsFile(own *container, services []corev1.Service, running []*container) string {
	var hosts strings.Builder
	fmt.Fprintln(&hosts, "127.0.0.1 localhost")
	fmt.Fprintln(&hosts, own.address, own.hostname(), apiServerName, apiServerName+".cluster.local")

	for _, service := range services {
		if len(service.Spec.Selector) == 0 {
			continue
		}

		selector := labels.SelectorFromSet(service.Spec.Selector)
		name := service.Name + "." + service.Namespace + ".svc"
		for _, c := range running {
			if selector.Matches(labels.Set(c.pod.Labels)) {
				fmt.Fprintln(&hosts, c.address, name, name+".cluster.local", service.Name)
			}
		}
	}
	return hosts.String()
}

// hostname is the pod's name, cut to the length that Linux allows.
func (c *container) hostname() string {
	return strings.TrimRight(fmt.Sprintf("%.63s", c.pod.Name), "-.")
}
