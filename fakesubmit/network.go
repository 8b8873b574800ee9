package fakesubmit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// driverPorts are the ports on which the driver listens.
type driverPorts struct{ rpc, blockManager, ui int32 }

func readPorts(c conf) (driverPorts, error) {
	rpc, err := c.port("spark.driver.port", 7078)
	if err != nil {
		return driverPorts{}, err
	}

	anyBlockManager, err := c.port("spark.blockManager.port", 7079)
	if err != nil {
		return driverPorts{}, err
	}

	blockManager, err := c.port("spark.driver.blockManager.port", anyBlockManager)
	if err != nil {
		return driverPorts{}, err
	}

	ui, err := c.port("spark.ui.port", 4040)
	if err != nil {
		return driverPorts{}, err
	}

	return driverPorts{rpc: rpc, blockManager: blockManager, ui: ui}, nil
}

func (p driverPorts) containerPorts() []corev1.ContainerPort {
	return []corev1.ContainerPort{
		{Name: "driver-rpc-port", ContainerPort: p.rpc, Protocol: corev1.ProtocolTCP},
		{Name: "blockmanager", ContainerPort: p.blockManager, Protocol: corev1.ProtocolTCP},
		{Name: "spark-ui", ContainerPort: p.ui, Protocol: corev1.ProtocolTCP},
	}
}

// addService adds the headless Service by which executors reach the driver.
func addService(app *application, d *driver) error {
	c := app.conf
	for _, key := range []string{"spark.driver.bindAddress", "spark.driver.host"} {
		if _, set := c[key]; set {
			return fmt.Errorf("%s is not supported in Kubernetes mode, where the driver's address is managed: remove it", key)
		}
	}

	selector, err := app.labels()
	if err != nil {
		return err
	}

	ports, err := readPorts(c)
	if err != nil {
		return err
	}

	name := app.prefix + "-driver-svc"
	if len(name) > validation.DNS1035LabelMaxLength {
		name = "spark-" + uniqueID() + "-driver-svc"
	}

	d.addDependant(stepService, services, &corev1.Service{
		TypeMeta: typeMeta("Service"),
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      overlay(conf{spark.LabelAppSelector: app.id}, c.under("spark.kubernetes.driver.service.label.")),
			Annotations: c.under("spark.kubernetes.driver.service.annotation."),
		},
		Spec: serviceSpec(c, selector, ports),
	})

	d.properties["spark.driver.host"] = name + "." + app.namespace + ".svc"
	d.properties["spark.driver.port"] = fmt.Sprint(ports.rpc)
	d.properties["spark.driver.blockManager.port"] = fmt.Sprint(ports.blockManager)
	return nil
}

func serviceSpec(c conf, selector map[string]string, ports driverPorts) corev1.ServiceSpec {
	familyPolicy := corev1.IPFamilyPolicy(c["spark.kubernetes.driver.service.ipFamilyPolicy"])
	spec := corev1.ServiceSpec{
		ClusterIP:      corev1.ClusterIPNone,
		Selector:       selector,
		IPFamilyPolicy: new(cmp.Or(familyPolicy, corev1.IPFamilyPolicySingleStack)),
	}

	families := cmp.Or(c["spark.kubernetes.driver.service.ipFamilies"], "IPv4")
	for family := range strings.SplitSeq(families, ",") {
		spec.IPFamilies = append(spec.IPFamilies, corev1.IPFamily(family))
	}

	for _, port := range ports.containerPorts() {
		spec.Ports = append(spec.Ports, corev1.ServicePort{
			Name:       port.Name,
			Port:       port.ContainerPort,
			TargetPort: intstr.FromInt32(port.ContainerPort),
		})
	}
	return spec
}

// addNetworkPolicy adds the policy of Spark 4.2, by which only the application's own pods reach its executors.
func addNetworkPolicy(app *application, d *driver) error {
	const featureStep = "org.apache.spark.deploy.k8s.features.NetworkPolicyFeatureStep"
	excluded := slices.Contains(app.conf.list("spark.kubernetes.driver.pod.excludedFeatureSteps"), featureStep)
	if app.order != orderApplyPolicy || excluded {
		return nil
	}

	ownPods := map[string]string{spark.LabelAppSelector: app.id}
	ownExecutors := map[string]string{spark.LabelAppSelector: app.id, spark.LabelRole: spark.RoleExecutor}

	d.addDependant(stepNetworkPolicy, networkPolicies, &networkingv1.NetworkPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: app.prefix + "-policy", Labels: ownPods},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: ownExecutors},
			Ingress: []networkingv1.NetworkPolicyIngressRule{{
				From: []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: ownPods}}},
			}},
		},
	})
	return nil
}
