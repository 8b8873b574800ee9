package fakesubmit

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Spark's defaults for the driver's memory. The overhead is larger when the driver is not only a JVM.
const (
	defaultHeapMiB       = 1024
	minOverheadMiB       = 384
	jvmOverheadFactor    = 0.1
	nonJVMOverheadFactor = 0.4
)

// maxOverheadFactor keeps the overhead of any sensible heap within an int64.
const maxOverheadFactor = 1e6

// addResources sets the requests and the limits of Spark's container.
func addResources(app *application, d *driver) error {
	c := app.conf

	memory, err := driverMemory(app)
	if err != nil {
		return err
	}

	limits, err := customResources(c)
	if err != nil {
		return err
	}
	limits["memory"] = memory
	if cores := c["spark.kubernetes.driver.limit.cores"]; cores != "" {
		limits["cpu"] = cores
	}

	requests := conf{
		"memory": memory,
		"cpu":    cmp.Or(c["spark.kubernetes.driver.request.cores"], c["spark.driver.cores"], "1"),
	}

	if err := setQuantities(&d.container.Resources.Requests, requests); err != nil {
		return err
	}
	return setQuantities(&d.container.Resources.Limits, limits)
}

// customResources returns the amounts of resources such as GPUs, by their names in Kubernetes.
func customResources(c conf) (conf, error) {
	const prefix = "spark.driver.resource."

	amounts := conf{}
	for key, amount := range c.under(prefix).sorted() {
		name, isAmount := strings.CutSuffix(key, ".amount")
		if !isAmount {
			continue
		}

		vendorKey := prefix + name + ".vendor"
		if c[vendorKey] == "" {
			return nil, fmt.Errorf("resource %q was requested without its vendor: set %q", name, vendorKey)
		}
		amounts[c[vendorKey]+"/"+name] = amount
	}
	return amounts, nil
}

// driverMemory is the heap plus the overhead.
func driverMemory(app *application) (string, error) {
	heap, err := app.conf.mebibytes("spark.driver.memory", defaultHeapMiB)
	if err != nil {
		return "", err
	}

	factor, err := overheadFactor(app)
	if err != nil {
		return "", err
	}

	defaultOverhead := max(int64(factor*float64(heap)), minOverheadMiB)
	overhead, err := app.conf.mebibytes("spark.driver.memoryOverhead", defaultOverhead)
	if err != nil {
		return "", err
	}

	return fmt.Sprintf("%dMi", heap+overhead), nil
}

func overheadFactor(app *application) (float64, error) {
	factor := jvmOverheadFactor
	if app.language != languageJava {
		factor = nonJVMOverheadFactor
	}

	// The later key wins.
	for _, key := range []string{"spark.kubernetes.memoryOverheadFactor", "spark.driver.memoryOverheadFactor"} {
		value, set := app.conf[key]
		if !set {
			continue
		}

		parsed, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		inRange := parsed >= 0 && parsed < maxOverheadFactor // NaN is not.
		if err != nil || !inRange {
			return 0, fmt.Errorf("%s should be a fraction such as 0.1, but was %q", key, value)
		}
		factor = parsed
	}
	return factor, nil
}

func setQuantities(list *corev1.ResourceList, values conf) error {
	if *list == nil {
		*list = corev1.ResourceList{}
	}

	for name, value := range values.sorted() {
		quantity, err := resource.ParseQuantity(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("the driver's %q should be a Kubernetes quantity such as 1 or 100m, but was %q", name, value)
		}
		(*list)[corev1.ResourceName(name)] = quantity
	}
	return nil
}
