package spark

import (
	"strconv"
	"strings"
)

// Allocation is how many executors a job asks for.
type Allocation struct {
	// Least is the number below which the driver asks for more. It is 0 if the job may have none, or does not say.
	Least int
	// Dynamic is set if the driver gives up executors that are idle.
	Dynamic bool
}

// AllocationOf reads Spark's settings.
func AllocationOf(conf map[string]string) Allocation {
	if strings.HasPrefix(conf["spark.master"], "local") || strings.HasPrefix(conf["spark.kubernetes.driver.master"], "local") {
		return Allocation{}
	}

	dynamic := strings.EqualFold(conf["spark.dynamicAllocation.enabled"], "true")
	setting := "spark.executor.instances"
	if dynamic {
		setting = "spark.dynamicAllocation.minExecutors"
	}

	least, _ := strconv.Atoi(conf[setting]) // What is not a number says nothing.
	return Allocation{Least: max(0, least), Dynamic: dynamic}
}
