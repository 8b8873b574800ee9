package fakesubmit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/spark"
)

const (
	volumesPrefix = "spark.kubernetes.driver.volumes."
	// localDirPrefix starts the name of a volume that Spark uses as scratch space.
	localDirPrefix = "spark-local-dir-"
)

// requiredOptions has an entry for each type of volume that Spark can declare.
var requiredOptions = map[string][]string{
	"emptyDir":              nil,
	"hostPath":              {"options.path"},
	"nfs":                   {"options.path", "options.server"},
	"persistentVolumeClaim": {"options.claimName"},
}

// addVolumes adds the declared volumes by type, then name. Spark takes them in the order of a hash set.
func addVolumes(app *application, d *driver) error {
	declared := map[string]bool{}
	for key := range app.conf.under(volumesPrefix).sorted() {
		parts := strings.SplitN(key, ".", 3)
		if len(parts) < 3 {
			return fmt.Errorf("%q should have the form %sTYPE.NAME.mount.path", volumesPrefix+key, volumesPrefix)
		}
		declared[parts[0]+"."+parts[1]] = true
	}

	for i, volume := range slices.Sorted(maps.Keys(declared)) {
		if err := addVolume(app, d, volume, i); err != nil {
			return fmt.Errorf("%q: %w", volumesPrefix+volume, err)
		}
	}
	return nil
}

// addVolume adds one volume, given as TYPE.NAME.
func addVolume(app *application, d *driver, volume string, index int) error {
	kind, name, _ := strings.Cut(volume, ".")
	c := app.conf.under(volumesPrefix + volume + ".")
	if err := checkVolume(kind, c); err != nil {
		return err
	}

	readOnly, err := c.boolean("mount.readOnly", false)
	if err != nil {
		return err
	}

	size, err := sizeLimit(c)
	if err != nil {
		return err
	}

	var source corev1.VolumeSource
	switch kind {
	case "emptyDir":
		medium := corev1.StorageMedium(c["options.medium"])
		source.EmptyDir = &corev1.EmptyDirVolumeSource{Medium: medium, SizeLimit: size}

	case "hostPath":
		pathType := corev1.HostPathType(c["options.type"])
		source.HostPath = &corev1.HostPathVolumeSource{Path: c["options.path"], Type: &pathType}

	case "nfs":
		source.NFS = &corev1.NFSVolumeSource{Path: c["options.path"], Server: c["options.server"]}

	case "persistentVolumeClaim":
		onDemandName := fmt.Sprintf("%s-driver-pvc-%d", app.prefix, index)
		claim := strings.ReplaceAll(c["options.claimName"], "OnDemand", onDemandName)
		source.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim, ReadOnly: readOnly}
		if class, set := c["options.storageClass"]; set && size != nil {
			addClaim(app, d, claim, class, *size)
		}
	}

	mount := corev1.VolumeMount{Name: name, MountPath: c["mount.path"], SubPath: c["mount.subPath"], ReadOnly: readOnly}
	d.mount(mount, source)
	return nil
}

func checkVolume(kind string, c conf) error {
	if err := suggest.Check("volume type", kind, slices.Sorted(maps.Keys(requiredOptions))); err != nil {
		return err
	}

	for _, key := range append([]string{"mount.path"}, requiredOptions[kind]...) {
		if c[key] == "" {
			return fmt.Errorf("%s is required", key)
		}
	}
	return nil
}

// sizeLimit returns nil for a volume that has none.
func sizeLimit(c conf) (*resource.Quantity, error) {
	limit := c["options.sizeLimit"]
	if limit == "" {
		return nil, nil
	}

	quantity, err := resource.ParseQuantity(limit)
	if err != nil {
		return nil, fmt.Errorf("options.sizeLimit should be a quantity such as 1Gi, but was %q", limit)
	}
	return &quantity, nil
}

func addClaim(app *application, d *driver, name, class string, size resource.Quantity) {
	d.addDependant(stepClaim, claims, &corev1.PersistentVolumeClaim{
		TypeMeta:   typeMeta("PersistentVolumeClaim"),
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{spark.LabelAppSelector: app.id}},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &class,
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		},
	})
}

// addLocalDirs gives the driver scratch space, unless the user has mounted some.
func addLocalDirs(app *application, d *driver) error {
	tmpfs, err := app.conf.boolean("spark.kubernetes.local.dirs.tmpfs", false)
	if err != nil {
		return err
	}

	var dirs []string
	for _, mount := range d.container.VolumeMounts {
		if strings.HasPrefix(mount.Name, localDirPrefix) {
			dirs = append(dirs, mount.MountPath)
		}
	}
	if len(dirs) == 0 {
		dirs = mountEmptyDirs(app, d, tmpfs)
	}

	d.setEnv("SPARK_LOCAL_DIRS", strings.Join(dirs, ","))
	return nil
}

// mountEmptyDirs puts an emptyDir at each of Spark's local directories, and returns their paths.
func mountEmptyDirs(app *application, d *driver, tmpfs bool) []string {
	scratch := &corev1.EmptyDirVolumeSource{}
	if tmpfs {
		scratch.Medium = corev1.StorageMediumMemory
	}

	defaultDir := "/var/data/spark-" + string(uuid.NewUUID())
	dirs := strings.Split(cmp.Or(app.getenv("SPARK_LOCAL_DIRS"), app.conf["spark.local.dir"], defaultDir), ",")

	for i, dir := range dirs {
		mount := corev1.VolumeMount{Name: fmt.Sprint(localDirPrefix, i+1), MountPath: dir}
		d.mount(mount, corev1.VolumeSource{EmptyDir: scratch})
	}
	return dirs
}
