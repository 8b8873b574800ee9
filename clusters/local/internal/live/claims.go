package live

import (
	"context"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sparkgap/sparkgap/internal/kube"
)

// storageClass has the name of kind's class. It is not the default, so a claim that names none stays unbound.
const storageClass = "standard"

// ProvisionClaims gives each claim of the storage class a directory, until ctx ends. Kubernetes binds the two. The
// directories last as long as the cluster.
func (e *Engine) ProvisionClaims(ctx context.Context) error {
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: storageClass}, Provisioner: "sparkgap.dev/directory"}
	if _, err := e.opts.Client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
		return err
	}

	informer := coreinformers.NewPersistentVolumeClaimInformer(e.opts.Client, corev1.NamespaceAll, 0, nil)
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(object any) {
		claim := object.(*corev1.PersistentVolumeClaim)
		if name := claim.Spec.StorageClassName; name != nil && *name == storageClass && claim.Spec.VolumeName == "" {
			go func() { _ = kube.Until(ctx, func(ctx context.Context) error { return e.provision(ctx, claim) }) }()
		}
	}})
	if err != nil {
		return err
	}

	go informer.RunWithContext(ctx)
	return nil
}

func (e *Engine) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	name := "pvc-" + string(claim.UID)
	if err := os.MkdirAll(filepath.Join(e.opts.Dir, name), 0o700); err != nil {
		return err
	}

	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: storageClass,
			AccessModes:      claim.Spec.AccessModes,
			Capacity:         claim.Spec.Resources.Requests,
			ClaimRef:         &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				HostPath: &corev1.HostPathVolumeSource{Path: "/run/claims/" + name},
			},
		},
	}
	_, err := e.opts.Client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}
