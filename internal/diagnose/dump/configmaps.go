package dump

import (
	"encoding/json"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// sparkProperty matches a line of spark.properties as spark-submit writes it.
var sparkProperty = regexp.MustCompile(`(?m)^(spark\.[\w.]+)=(.*?)\r?$`)

// addConfigMap keeps values only of a ConfigMap that holds a job's settings.
func (c *collector) addConfigMap(object []byte) error {
	var partial metav1.PartialObjectMetadata
	if err := json.Unmarshal(object, &partial); err != nil {
		return err
	}

	meta := &partial.ObjectMeta
	key := c.addMounted(diagnose.KindConfigMap, meta)
	if !diagnose.IsSparkConf(meta.Name) {
		return nil
	}

	if len(meta.OwnerReferences) == 0 {
		c.account(meta)
		c.Unowned[key] = meta
	}

	// People replace a ConfigMap's data with anything before they share it, and it then says nothing.
	var content struct{ Data map[string]string }
	if err := json.Unmarshal(object, &content); err == nil && content.Data["spark.properties"] != "" {
		c.Allocations[key] = allocationIn(content.Data["spark.properties"])
		c.keepSettings(key, object)
	}
	return nil
}

func allocationIn(properties string) spark.Allocation {
	conf := map[string]string{}
	for _, match := range sparkProperty.FindAllStringSubmatch(properties, -1) {
		conf[match[1]] = match[2]
	}
	return spark.AllocationOf(conf)
}

// addMounted takes the metadata of a ConfigMap or a Secret.
func (c *collector) addMounted(kind string, meta *metav1.ObjectMeta) diagnose.Key {
	key := c.register(kind, meta)
	c.Created[key] = meta.CreationTimestamp.Time

	for _, owner := range meta.OwnerReferences {
		if owner.UID != "" {
			c.account(owner.UID)
			c.Owners[owner.UID] = true
		}
	}
	return key
}
