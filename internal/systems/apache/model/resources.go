package model

import (
	"strings"

	"github.com/magiconair/properties"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

func configMapName(app *application) string { return app.appID() + "-spark-drv-conf-map" }

// networkPolicy admits only the attempt's own pods to its executors. It is made before the driver, without an owner.
func networkPolicy(app *application) *networkingv1.NetworkPolicy {
	ownPods := metav1.LabelSelector{MatchLabels: map[string]string{spark.LabelAppSelector: app.appID()}}
	executors := ownPods.DeepCopy()
	executors.MatchLabels[spark.LabelRole] = spark.RoleExecutor

	return &networkingv1.NetworkPolicy{
		TypeMeta: metav1.TypeMeta{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy"},
		ObjectMeta: metav1.ObjectMeta{
			Name:      app.appID() + "-network-policy",
			Namespace: app.Namespace,
			Labels:    map[string]string{spark.LabelApacheApp: app.appID()},
		},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *executors,
			Ingress: []networkingv1.NetworkPolicyIngressRule{
				{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &ownPods}}},
			},
		},
	}
}

func driverService(app *application, driver *corev1.Pod) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: ownedBy(driver, app.appID()+"-driver-svc"),
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone,
			Selector:  map[string]string{spark.LabelAppSelector: app.appID(), spark.LabelRole: spark.RoleDriver},
			Ports: []corev1.ServicePort{
				{Name: "driver-rpc-port", Port: 7078},
				{Name: "blockmanager", Port: 7079},
				{Name: "spark-ui", Port: 4040},
			},
		},
	}
}

func driverConfigMap(app *application, driver *corev1.Pod) (*corev1.ConfigMap, error) {
	conf := properties.NewProperties()
	conf.DisableExpansion = true
	for key, value := range app.Spec.SparkConf {
		if _, _, err := conf.Set(key, value); err != nil {
			return nil, err
		}
	}
	conf.Sort()

	var text strings.Builder
	if _, err := conf.Write(&text, properties.UTF8); err != nil {
		return nil, err
	}

	return &corev1.ConfigMap{
		ObjectMeta: ownedBy(driver, configMapName(app)),
		Immutable:  new(true),
		Data:       map[string]string{"spark.properties": text.String()},
	}, nil
}

// ownedBy returns the metadata of an object that has its driver's labels, and goes when the driver does.
func ownedBy(driver *corev1.Pod, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:            name,
		Namespace:       driver.Namespace,
		Labels:          driver.Labels,
		OwnerReferences: []metav1.OwnerReference{ownerReference("v1", "Pod", driver)},
	}
}

// ownerReference is never a controller reference.
func ownerReference(apiVersion, kind string, owner metav1.Object) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion:         apiVersion,
		Kind:               kind,
		Name:               owner.GetName(),
		UID:                owner.GetUID(),
		BlockOwnerDeletion: new(true),
	}
}
