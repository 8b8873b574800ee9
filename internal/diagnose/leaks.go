package diagnose

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// IsSparkConf reports whether a ConfigMap has a name that Spark gives to a driver's or its executors' settings.
func IsSparkConf(name string) bool {
	return strings.HasSuffix(name, "-conf-map") && (strings.Contains(name, "spark-drv") || executorConf.MatchString(name))
}

// findLeaks reports Spark's ConfigMaps that have no owner to be collected with, and no pod that uses them.
func (c *cluster) findLeaks() []Finding {
	if len(c.Unowned) == 0 {
		return nil
	}

	used := map[Key]bool{}
	for _, pod := range c.Pods {
		if id := pod.Labels[spark.LabelAppSelector]; id != "" {
			used[Key{spark.LabelAppSelector, pod.Namespace, id}] = true
		}
		for _, ref := range Mounts(pod) {
			used[Key{string(ref.Kind), pod.Namespace, ref.Name}] = true
		}
	}

	var findings []Finding
	for key, meta := range c.Unowned {
		id, created := meta.Labels[spark.LabelAppSelector], meta.CreationTimestamp.Time
		if used[key] || used[Key{spark.LabelAppSelector, key.Namespace, id}] || !c.overdue(created) {
			continue
		}

		f := found(Blocked, leakedConfigMap, created, "Spark made it, nothing owns it, and no pod of its job is left")
		if c.Coverage[Scope{KindPod, key.Namespace}] != All {
			f = found(Unknown, leakedConfigMap, created, "Spark made it, nothing owns it, and no pod of its job was seen")
			f = f.advising("It has leaked, unless its job's pods were left out of the dump.", dumpAgain)
		}

		kind := metav1.TypeMeta{APIVersion: "v1", Kind: KindConfigMap}
		findings = append(findings, f.about(kind, meta, roleConfigMap, cmp.Or(id, key.Name)))
	}
	return findings
}
