package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/reaper"
)

// eventLife is how long an event speaks for the present. The kubelet retries at least every two minutes, and its spam
// filter lets one event through every five.
const eventLife = 10 * time.Minute

// cluster is a snapshot with the indexes that keep a diagnosis linear.
type cluster struct {
	*Snapshot
	Options
	// drivers and runners list drivers under each Key that groupsOf gives, the most current first. Runners are those
	// whose Spark container runs.
	drivers, runners map[Key][]*corev1.Pod
	// executors lists each driver's, in the order of their names.
	executors map[*corev1.Pod][]*corev1.Pod
	appsByUID map[types.UID]*spark.App
	// traces holds the last driver that each application has lost, and ownerless the other drivers that are gone.
	traces    map[*spark.App]trace
	ownerless map[Key]trace

	starvedDrivers int
	judged         map[*corev1.Pod]Finding
}

const (
	ownerGroup     = "owning application"
	stackableGroup = "Stackable application"
	airflowGroup   = "Airflow DAG, run and task"
)

func newCluster(snapshot *Snapshot, options Options) *cluster {
	c := &cluster{
		Snapshot:  snapshot,
		Options:   options,
		drivers:   map[Key][]*corev1.Pod{},
		runners:   map[Key][]*corev1.Pod{},
		executors: map[*corev1.Pod][]*corev1.Pod{},
		appsByUID: map[types.UID]*spark.App{},
		traces:    map[*spark.App]trace{},
		ownerless: map[Key]trace{},
		judged:    map[*corev1.Pod]Finding{},
	}

	for _, app := range c.Apps {
		if app.UID != "" {
			c.appsByUID[app.UID] = app
		}
	}

	c.indexDrivers()
	c.indexExecutors()
	c.indexGoneDrivers()
	return c
}

func (c *cluster) indexDrivers() {
	var drivers []*corev1.Pod
	for _, pod := range c.Pods {
		if pod.Labels[spark.LabelRole] == spark.RoleDriver {
			drivers = append(drivers, pod)
		}
	}
	slices.SortFunc(drivers, moreCurrent)

	for _, pod := range drivers {
		for _, group := range groupsOf(pod) {
			c.drivers[group] = append(c.drivers[group], pod)
			if runs(pod) {
				c.runners[group] = append(c.runners[group], pod)
			}
		}
	}
}

func (c *cluster) indexExecutors() {
	for _, pod := range c.Pods {
		if driver := c.driverOf(pod); isExecutor(pod) && driver != nil {
			c.executors[driver] = append(c.executors[driver], pod)
		}
	}

	for driver, executors := range c.executors {
		slices.SortFunc(executors, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
		if c.isStarved(driver) {
			c.starvedDrivers++
		}
	}
}

// currentDriver returns the most current driver of a group, or nil.
func (c *cluster) currentDriver(group Key) *corev1.Pod {
	if drivers := c.drivers[group]; len(drivers) > 0 {
		return drivers[0]
	}
	return nil
}

// moreCurrent puts live drivers before ended ones, and newer before older.
func moreCurrent(a, b *corev1.Pod) int {
	if ended(a) != ended(b) {
		if ended(a) {
			return 1
		}
		return -1
	}

	if order := b.CreationTimestamp.Compare(a.CreationTimestamp.Time); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

// groupsOf lists what a driver shares with the other drivers of its job, and with its executors.
func groupsOf(pod *corev1.Pod) []Key {
	var groups []Key
	add := func(kind, name string) {
		if name != "" {
			groups = append(groups, Key{kind, pod.Namespace, name})
		}
	}

	add(ownerGroup, string(owningApplication(pod)))
	for _, dialect := range spark.Dialects {
		add(dialect.JobLabel, pod.Labels[dialect.JobLabel])
	}
	add(spark.LabelAppSelector, pod.Labels[spark.LabelAppSelector])
	if strings.HasPrefix(pod.Labels["app.kubernetes.io/managed-by"], "spark.stackable.tech") {
		add(stackableGroup, pod.Labels["app.kubernetes.io/instance"])
	}
	add(airflowGroup, airflowTask(pod))
	add(spark.LabelAppName, pod.Labels[spark.LabelAppName])
	return groups
}

// airflowTask leaves out try_number: two tries of a task do the same work.
func airflowTask(pod *corev1.Pod) string {
	task := []string{pod.Labels["dag_id"], pod.Labels["run_id"], pod.Labels["task_id"]}
	if slices.Contains(task, "") {
		return ""
	}
	return strings.Join(append(task, pod.Labels["map_index"]), "/")
}

func owningApplication(pod *corev1.Pod) types.UID {
	for _, owner := range pod.OwnerReferences {
		if spark.IsApplicationKind(owner.Kind) {
			return owner.UID
		}
	}
	return ""
}

// overdue is false for an unknown time.
func (c *cluster) overdue(since time.Time) bool {
	return !since.IsZero() && c.Now.Sub(since) > c.Grace
}

// afterGrace is for what is normal for a while: the finding is Waiting until it is overdue.
func (c *cluster) afterGrace(f Finding) Finding {
	if !c.overdue(f.Since) {
		f.State = Waiting
		return f.with("this is within the grace of %s", c.Grace)
	}
	return f
}

// isAbout tells this very pod from an earlier one of its name: by UID, or by time where a dump has lost the UIDs.
func (e Event) isAbout(pod *corev1.Pod) bool {
	if e.About == "" || pod.UID == "" {
		return !e.Last.Before(pod.CreationTimestamp.Time)
	}
	return e.About == pod.UID
}

func (c *cluster) eventsOf(pod *corev1.Pod) []Event {
	ofName := slices.Clone(c.Events[Key{KindPod, pod.Namespace, pod.Name}])
	return slices.DeleteFunc(ofName, func(e Event) bool { return !e.isAbout(pod) })
}

// lastEvent returns the newest of the pod's events that matches.
func (c *cluster) lastEvent(pod *corev1.Pod, matches func(Event) bool) (last Event, ok bool) {
	for _, event := range c.Events[Key{KindPod, pod.Namespace, pod.Name}] {
		isNewest := !ok || !event.Last.Before(last.Last)
		if isNewest && event.isAbout(pod) && matches(event) {
			last, ok = event, true
		}
	}
	return last, ok
}

// fresh reports whether an event still held when the snapshot was taken.
func (c *cluster) fresh(event Event) bool { return c.Newest.Sub(event.Last) <= eventLife }

func hasReason(reasons ...string) func(Event) bool {
	return func(event Event) bool { return slices.Contains(reasons, event.Reason) }
}

// complaint is the kubelet's last word that a ConfigMap or Secret was not found.
func (c *cluster) complaint(pod *corev1.Pod, ref reaper.Ref) (Event, bool) {
	text := fmt.Sprintf("%s %q not found", strings.ToLower(string(ref.Kind)), ref.Name)
	return c.lastEvent(pod, func(e Event) bool { return e.Reason == "FailedMount" && strings.Contains(e.Message, text) })
}

// presence says whether something that pod depends on exists. A list that may have been filtered shows absence only
// together with the kubelet's fresh complaint.
func (c *cluster) presence(pod *corev1.Pod, ref reaper.Ref) reaper.Presence {
	if _, ok := c.Created[Key{string(ref.Kind), pod.Namespace, ref.Name}]; ok {
		return reaper.Present
	}

	switch c.Coverage[Scope{string(ref.Kind), pod.Namespace}] {
	case All:
		return reaper.Absent
	case Some:
		if event, ok := c.complaint(pod, ref); ok && c.fresh(event) {
			return reaper.Absent
		}
	}
	return reaper.Unread
}

// driverOf returns the most current pod that is an executor's owner or has its application id.
func (c *cluster) driverOf(executor *corev1.Pod) *corev1.Pod {
	var candidates []*corev1.Pod
	for _, owner := range executor.OwnerReferences {
		if pod := c.Pods[Key{owner.Kind, executor.Namespace, owner.Name}]; pod != nil && pod.UID == owner.UID {
			candidates = append(candidates, pod)
		}
	}

	sameApplication := Key{spark.LabelAppSelector, executor.Namespace, executor.Labels[spark.LabelAppSelector]}
	if driver := c.currentDriver(sameApplication); driver != nil {
		candidates = append(candidates, driver)
	}

	if len(candidates) == 0 {
		return nil
	}
	return slices.MinFunc(candidates, moreCurrent)
}

// decide asks the reaper what its default rules would do.
func (c *cluster) decide(pod *corev1.Pod) reaper.Decision {
	namespace, app := c.Namespaces[pod.Namespace], c.applicationOf(pod)

	facts := c.facts(pod)
	facts.NamespaceAnnotations, facts.NamespaceLabels = namespace.Annotations, namespace.Labels
	facts.ApplicationOptedOut = app != nil && spark.OptsOut(app)
	facts.OperatorSubmitting = c.isBeingSubmitted(pod)
	return reaper.Decide(pod, facts, reaper.Rules{Grace: c.Grace})
}

// isBeingSubmitted reports whether the pod's operator creates what it lacks when it next runs.
func (c *cluster) isBeingSubmitted(pod *corev1.Pod) bool {
	app := c.applicationOf(pod)
	if app == nil || !isDriver(pod) || !app.Dialect.ResumesSubmission {
		return false
	}
	return app.Status.Phase == spark.PhaseNew || app.Status.Phase == spark.PhaseBetween
}

// decideFully asks the reaper about a driver, with every rule on and no opt-out: one that nobody may touch is no less wedged.
func (c *cluster) decideFully(pod *corev1.Pod) reaper.Decision {
	bare := *pod
	bare.Annotations, bare.Labels = nil, maps.Clone(pod.Labels)
	delete(bare.Labels, spark.AnnotationIgnore)

	return reaper.Decide(&bare, c.facts(pod), reaper.Rules{Grace: c.Grace, MissingSecrets: true})
}

func (c *cluster) facts(pod *corev1.Pod) reaper.Facts {
	facts := reaper.Facts{Now: c.Now, Lookup: func(ref reaper.Ref) reaper.Presence { return c.presence(pod, ref) }}

	for _, event := range c.eventsOf(pod) {
		facts.Events = append(facts.Events, corev1.Event{Reason: event.Reason, Message: event.Message})
	}
	return facts
}
