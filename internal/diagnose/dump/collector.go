package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// The kinds that only explain others.
const (
	kindEvent     = "Event"
	kindNamespace = "Namespace"
	kindNode      = "Node"
	kindQuota     = "ResourceQuota"
)

// collector builds a snapshot from objects in any order. It never keeps the values of a Secret.
type collector struct {
	diagnose.Snapshot
	// paged is set by a list that is one page of a longer one.
	paged bool
	// keptBytes estimates the memory that is held.
	keptBytes int
}

func newCollector() *collector {
	return &collector{Snapshot: diagnose.Snapshot{
		Pods:        map[diagnose.Key]*corev1.Pod{},
		Apps:        map[diagnose.AppKey]*spark.App{},
		Events:      map[diagnose.Key][]diagnose.Event{},
		Created:     map[diagnose.Key]time.Time{},
		Owners:      map[types.UID]bool{},
		NodeReady:   map[string]corev1.NodeCondition{},
		Namespaces:  map[string]metav1.ObjectMeta{},
		Schedules:   map[diagnose.Key]*diagnose.Schedule{},
		Connects:    map[diagnose.Key]*diagnose.Connect{},
		Unowned:     map[diagnose.Key]*metav1.ObjectMeta{},
		Allocations: map[diagnose.Key]spark.Allocation{},
		Settings:    map[diagnose.Key][][]byte{},
		Quotas:      map[string][]*corev1.ResourceQuota{},
		Coverage:    map[diagnose.Scope]diagnose.Coverage{},
	}}
}

func (c *collector) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// add takes one object as JSON. Of a kind that it does not know, it takes only the time.
func (c *collector) add(meta metav1.TypeMeta, object []byte) error {
	take := c.takerOf(meta)
	if take == nil {
		c.addUnknown(object)
		return checkSpelling(meta.Kind)
	}

	if countJSONValues(object) > maxObjectValues {
		return errObjectValues
	}
	if err := take(object); err != nil {
		return explainDecoding(meta.Kind, object, err)
	}
	return c.checkLimits()
}

// takerOf returns what decodes and keeps an object of a type, or nil.
func (c *collector) takerOf(meta metav1.TypeMeta) func(object []byte) error {
	if dialect := spark.DialectOf(meta.APIVersion, meta.Kind); dialect != nil {
		return func(object []byte) error { return c.addApplication(dialect, object) }
	}

	switch group := meta.GroupVersionKind().Group; {
	case meta.Kind == kindEvent && (group == "" || group == "events.k8s.io"):
		return decodeInto(c.addEvent)
	case meta.Kind == diagnose.KindSchedule && group == diagnose.ScheduleResource.Group:
		return c.addSchedule
	case meta.Kind == diagnose.KindConnect && group == diagnose.ConnectResource.Group:
		return c.addConnect
	case isHolder(meta.Kind) && (strings.HasSuffix(group, ".x-k8s.io") || strings.HasSuffix(group, ".volcano.sh")):
		return decodeInto(func(h *holder) { c.addHolder(meta.Kind, h) })
	case group != "":
		return nil
	}

	switch meta.Kind {
	case diagnose.KindPod:
		return decodeInto(c.addPod)
	case diagnose.KindConfigMap:
		return c.addConfigMap
	case kindQuota:
		return decodeInto(c.addQuota)
	case diagnose.KindSecret:
		return decodeInto(func(o *metav1.PartialObjectMetadata) { c.addMounted(meta.Kind, &o.ObjectMeta) })
	case kindNamespace:
		return decodeInto(c.addNamespace)
	case kindNode:
		return decodeInto(c.addNode)
	}
	return nil
}

func decodeInto[T any](use func(*T)) func([]byte) error {
	return func(object []byte) error {
		value := new(T)
		if err := json.Unmarshal(object, value); err != nil {
			return err
		}
		use(value)
		return nil
	}
}

func explainDecoding(kind string, object []byte, err error) error {
	var named struct{ Metadata struct{ Name string } }
	_ = json.Unmarshal(object, &named) // The name only improves the message.

	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s holds a %s where Kubernetes has a %s", wrong.Field, wrong.Value, wrong.Type.Kind())
	}
	return fmt.Errorf("%s %q is not as kubectl writes it (%w): mend it, or save the dump again",
		kind, named.Metadata.Name, err)
}

// checkSpelling refuses a kind that is nearly one that matters, since the object would otherwise look missing.
func checkSpelling(kind string) error {
	known := []string{diagnose.KindPod, diagnose.KindConfigMap, diagnose.KindSecret}
	for _, dialect := range spark.Operators() {
		known = append(known, dialect.Kind)
	}

	for _, right := range known {
		if kind != right && strings.EqualFold(strings.TrimSpace(kind), right) {
			return fmt.Errorf("there is no kind %q: write %q", kind, right)
		}
	}
	return nil
}

// account counts values that are kept against the limit on memory.
func (c *collector) account(values ...any) {
	for _, value := range values {
		c.keptBytes += entryOverhead + heapSize(reflect.ValueOf(value))
	}
}

// judgedObjects counts the objects whose absence means something.
func (c *collector) judgedObjects() int { return len(c.Pods) + len(c.Apps) + len(c.Created) }

func (c *collector) checkLimits() error {
	switch {
	case len(c.Pods)+len(c.Apps)+len(c.Schedules)+len(c.Connects) > maxJudged:
		return errTooManyJudged
	case c.keptBytes > maxKeptBytes:
		return errTooMuchKept
	}
	return nil
}

// register notes that an object was seen, and returns its key.
func (c *collector) register(kind string, meta *metav1.ObjectMeta) diagnose.Key {
	meta.ManagedFields = nil
	c.sawTime(meta.CreationTimestamp.Time)

	scope := diagnose.Scope{Kind: kind, Namespace: meta.Namespace}
	c.cover(scope)

	key := diagnose.Key{Kind: kind, Namespace: meta.Namespace, Name: meta.Name}
	c.account(key, scope)
	return key
}

func (c *collector) cover(scope diagnose.Scope) {
	c.Coverage[scope] = max(c.Coverage[scope], diagnose.Some)
}

func (c *collector) sawTime(times ...time.Time) {
	for _, t := range times {
		if t.After(c.Newest) {
			c.Newest = t
		}
	}
}

// keepNewer settles an object that is in two files.
func keepNewer[K comparable, T metav1.Object](objects map[K]T, key K, object T) {
	if kept, seen := objects[key]; !seen || !isOlder(object, kept) {
		objects[key] = object
	}
}

func isOlder(a, b metav1.Object) bool {
	version := func(o metav1.Object) uint64 {
		n, _ := strconv.ParseUint(o.GetResourceVersion(), 10, 64) // Without one, the later copy wins.
		return n
	}

	byCreation := a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	return cmp.Or(byCreation, cmp.Compare(version(a), version(b))) < 0
}

func (c *collector) addUnknown(object []byte) {
	var other struct {
		Metadata struct{ CreationTimestamp metav1.Time }
	}
	if err := json.Unmarshal(object, &other); err == nil {
		c.sawTime(other.Metadata.CreationTimestamp.Time)
	}
}

func (c *collector) addApplication(dialect *spark.Dialect, object []byte) error {
	app, err := dialect.Decode(object)
	if err != nil {
		return err
	}
	c.sawTime(app.Status.Since, app.Current.Since)

	key := diagnose.AppKey{Group: dialect.Resource.Group, Key: c.register(dialect.Kind, &app.ObjectMeta)}
	c.cover(diagnose.ApplicationScope(dialect, app.Namespace))
	c.account(&app.TypeMeta, &app.ObjectMeta, &app.Status, &app.Current, app.DriverName, &app.Declared, &app.Executors)
	c.keepSettings(key.Key, object)
	keepNewer(c.Apps, key, &app)
	return nil
}

func (c *collector) addSchedule(object []byte) error {
	return decodeInto(func(s *diagnose.Schedule) {
		s.TypeMeta = metav1.TypeMeta{APIVersion: diagnose.ScheduleResource.GroupVersion().String(), Kind: diagnose.KindSchedule}
		key := c.register(s.Kind, &s.ObjectMeta)

		c.account(s)
		c.keepSettings(key, object)
		keepNewer(c.Schedules, key, s)
	})(object)
}

func (c *collector) addConnect(object []byte) error {
	return decodeInto(func(s *diagnose.Connect) {
		s.TypeMeta = metav1.TypeMeta{APIVersion: diagnose.ConnectResource.GroupVersion().String(), Kind: diagnose.KindConnect}
		key := c.register(s.Kind, &s.ObjectMeta)

		c.account(s)
		c.keepSettings(key, object)
		keepNewer(c.Connects, key, s)
	})(object)
}

// keepSettings keeps an object whose values a message may quote.
func (c *collector) keepSettings(key diagnose.Key, object []byte) {
	c.keptBytes += entryOverhead + len(object)
	c.Settings[key] = append(c.Settings[key], bytes.Clone(object))
}

func (c *collector) addQuota(quota *corev1.ResourceQuota) {
	c.register(kindQuota, &quota.ObjectMeta)
	c.account(quota)

	others := slices.DeleteFunc(c.Quotas[quota.Namespace], func(q *corev1.ResourceQuota) bool { return q.Name == quota.Name })
	c.Quotas[quota.Namespace] = append(others, quota)
}

func (c *collector) addPod(pod *corev1.Pod) {
	c.sawTime(diagnose.DeletionRequested(pod))
	for _, condition := range pod.Status.Conditions {
		c.sawTime(condition.LastTransitionTime.Time)
	}
	for _, status := range pod.Status.ContainerStatuses {
		if run := status.State.Running; run != nil {
			c.sawTime(run.StartedAt.Time)
		} else if end := status.State.Terminated; end != nil {
			c.sawTime(end.FinishedAt.Time)
		}
	}

	// A pod that is not Spark's matters only as an executor's owner.
	key := c.register(diagnose.KindPod, &pod.ObjectMeta)
	if pod.Labels[spark.LabelRole] == "" {
		status := corev1.PodStatus{Phase: pod.Status.Phase, Conditions: pod.Status.Conditions}
		pod = &corev1.Pod{ObjectMeta: pod.ObjectMeta, Status: status}
	}

	c.account(pod)
	keepNewer(c.Pods, key, pod)
}

func (c *collector) addNamespace(namespace *metav1.PartialObjectMetadata) {
	c.register(kindNamespace, &namespace.ObjectMeta)
	c.account(&namespace.ObjectMeta)
	c.Namespaces[namespace.Name] = namespace.ObjectMeta
}

func (c *collector) addNode(node *corev1.Node) {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			c.sawTime(condition.LastHeartbeatTime.Time, condition.LastTransitionTime.Time)
			c.account(node.Name, &condition)
			c.NodeReady[node.Name] = condition
		}
	}
}

// inferCoverage decides what a dump holds all of, since it does not say what was asked for. Every namespace has the
// root CA's ConfigMap, without labels: a dump that has it was not filtered by name or by label.
func (c *collector) inferCoverage() {
	if c.paged {
		c.notef("a list is only one page of a longer one, so nothing counts as missing for not being in it")
		return
	}
	if c.Incomplete {
		c.notef("a file that may have held pods, ConfigMaps or applications is unreadable, so nothing counts as missing " +
			"for not being in the dump")
		return
	}

	for scope := range c.Coverage {
		rootCA := diagnose.Key{Kind: diagnose.KindConfigMap, Namespace: scope.Namespace, Name: diagnose.RootCA}
		if _, unfiltered := c.Created[rootCA]; unfiltered {
			c.Coverage[scope] = diagnose.All
		}
	}
}
