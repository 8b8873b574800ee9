package diagnose

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

const (
	// executorsDue is how long a driver may run before it asks for executors, unless the grace is longer.
	executorsDue = 10 * time.Minute
	// crashLoop is the least number of lost executors that is no accident.
	crashLoop = 3

	labelExecutorID = "spark-exec-id"
)

// crew is a running driver's executors.
type crew struct {
	// Executors is what the job asks for, and what its application has recorded.
	spark.Executors
	// The pods are in the order of their names. Those that have ended well, or are being deleted, are left out.
	working, idle, failed []*corev1.Pod
	// lastID is the highest number that the driver is known to have given to one.
	lastID int
}

func (c *cluster) crewOf(driver *corev1.Pod) crew {
	crew := crew{Executors: c.executorsWanted(driver)}

	for _, pod := range c.executors[driver] {
		id, _ := strconv.Atoi(pod.Labels[labelExecutorID]) // What is not a number says nothing.
		crew.lastID = max(crew.lastID, id)

		switch {
		case pod.Status.Phase == corev1.PodFailed:
			crew.failed = append(crew.failed, pod)
		case ended(pod), pod.DeletionTimestamp != nil:
		case c.judgePod(pod).State == Healthy:
			crew.working = append(crew.working, pod)
		default:
			crew.idle = append(crew.idle, pod)
		}
	}
	return crew
}

// executorsWanted asks the application, or else the driver's own settings.
func (c *cluster) executorsWanted(driver *corev1.Pod) spark.Executors {
	if app := c.applicationOf(driver); app != nil {
		if app.Status.Phase != spark.PhaseRunning {
			return spark.Executors{} // The application does not follow this driver, and its own finding says so.
		}
		return app.Executors
	}

	for _, name := range spark.SubmittedConfigMaps(driver) {
		if allocation, known := c.Allocations[Key{KindConfigMap, driver.Namespace, name}]; known {
			return spark.Executors{Allocation: allocation}
		}
	}
	return spark.Executors{}
}

// judgeExecutorsOf returns the finding of a running driver's job, given that of its pod alone.
func (c *cluster) judgeExecutorsOf(driver *corev1.Pod, alone Finding) Finding {
	crew := c.crewOf(driver)

	for _, pod := range slices.Concat(crew.idle, crew.working) {
		if lacks := undelivered(crew.Declared, pod); len(lacks) > 0 {
			created := pod.CreationTimestamp.Time
			return found(Inconsistent, specIgnored, created, "executor %s lacks %s", pod.Name, strings.Join(lacks, ", "))
		}
	}

	isShort := len(crew.working) < max(1, crew.Least)
	switch lost := crew.lost(); {
	case lost >= crashLoop && !c.anyHasLasted(crew.working) && c.overdue(alone.Since) && crew.isWanted():
		return c.judgeCrashLoop(crew, alone.Since)
	case isShort && len(crew.idle) > 0:
		return c.judgeIdle(crew, alone)
	case len(crew.working) == 0 && crew.Least > 0:
		return c.judgeAbsent(driver, crew, alone)
	case len(crew.working) > 0:
		return alone.with("%s", crew.census())
	}
	return alone
}

// lost counts the executors that have failed. Spark deletes those by default, but without dynamic allocation it
// numbers an executor beyond the first ones only to replace another.
func (w crew) lost() int {
	lost := max(w.Failed, len(w.failed))
	if w.Least > 0 && !w.Dynamic {
		return max(lost, w.lastID-w.Least)
	}
	return lost
}

// isWanted is false for a job that may be resting with no executors.
func (w crew) isWanted() bool { return !w.Dynamic || w.Least > 0 || len(w.working)+len(w.idle) > 0 }

func (w crew) census() string {
	census := "it has " + count(len(w.working), "executor") + " at work"
	if w.Least > 0 {
		census += ", and wants " + strconv.Itoa(w.Least)
	}
	return census
}

func (c *cluster) anyHasLasted(executors []*corev1.Pod) bool {
	return slices.ContainsFunc(executors, func(pod *corev1.Pod) bool { return c.overdue(c.judgePod(pod).Since) })
}

func (c *cluster) judgeCrashLoop(crew crew, since time.Time) Finding {
	f := found(Blocked, executorsFailing, since,
		"it has lost %s, and none of the present ones has run for %s", count(crew.lost(), "executor"), humane(c.Grace))
	if len(crew.failed) == 0 {
		return f
	}

	last := slices.MaxFunc(crew.failed, func(a, b *corev1.Pod) int { return endTime(a).Compare(endTime(b)) })
	return f.with("executor %s: %s", last.Name, strings.Join(c.judgePod(last).Evidence, "; "))
}

// judgeIdle is for a job that is short of executors, and has pods for more that are not at work.
func (c *cluster) judgeIdle(crew crew, alone Finding) Finding {
	worst := slices.MinFunc(crew.idle, func(a, b *corev1.Pod) int { return c.judgePod(a).State.compare(c.judgePod(b).State) })
	ofWorst := c.judgePod(worst)
	if ofWorst.State == Waiting && len(crew.working) > 0 {
		return alone.with("%s; executor %s is on its way", crew.census(), worst.Name)
	}

	// The driver is no worse than blocked: it goes on once that executor is replaced.
	state := ofWorst.State
	if state.AtLeast(Blocked) {
		state = Blocked
	}
	f := found(state, executorsStuck, ofWorst.Since, "%s", crew.census())
	f = f.with("executor %s is %s: %s", worst.Name, ofWorst.State, ofWorst.Evidence[0])

	if others := c.starvedDrivers - 1; state == Blocked && others > 0 && c.isStarved(c.driverOf(worst)) {
		return f.because(executorsStarved).with("the same is true of %s, and all of them hold resources", count(others, "other job"))
	}
	return f.following(ofWorst)
}

// isStarved reports whether a driver runs while the scheduler has room for none of its executors.
func (c *cluster) isStarved(driver *corev1.Pod) bool {
	executors := c.executors[driver]
	lacksRoom := func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == "" && strings.Contains(condition(pod, corev1.PodScheduled).Message, "Insufficient")
	}
	return runs(driver) && slices.ContainsFunc(executors, lacksRoom) && !slices.ContainsFunc(executors, runs)
}

// judgeAbsent is for a job that wants executors and has no pod for one. The API server's refusal to create a pod
// leaves no event, so the reason is only in the driver's log.
func (c *cluster) judgeAbsent(driver *corev1.Pod, crew crew, alone Finding) Finding {
	ran := c.Now.Sub(alone.Since)
	if ran <= max(executorsDue, c.Grace) {
		return alone
	}

	wants := "it has run for " + humane(ran) + " and wants " + count(crew.Least, "executor")
	switch {
	case c.Coverage[Scope{KindPod, driver.Namespace}] != All:
		return alone.with("%s; the pods that were seen may not be all, and none is an executor", wants)
	case crew.Seen > 0 || len(c.executors[driver]) > 0:
		return found(Unknown, executorsGone, alone.Since, "%s, and has none left; when the last one went is not recorded", wants)
	}

	f := found(Blocked, noExecutors, alone.Since, "%s, and there is no sign of one", wants)
	for _, quota := range c.Quotas[driver.Namespace] {
		f = f.with("ResourceQuota %s refuses a pod that exceeds or does not set what it counts: %s", quota.Name, usage(quota))
	}
	return f
}

func usage(quota *corev1.ResourceQuota) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		used, hard := quota.Status.Used[name], quota.Spec.Hard[name]
		parts = append(parts, string(name)+" is at "+used.String()+" of "+hard.String())
	}
	return strings.Join(parts, ", ")
}
