package dump

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// collector builds a snapshot from objects in any order. It never keeps the values of a ConfigMap or Secret.
type collector struct {
	diagnose.Snapshot
	// paged is set by a list that is one page of a longer one.
	paged bool
}

func newCollector() *collector {
	return &collector{Snapshot: diagnose.Snapshot{
		Pods:       map[diagnose.Key]*corev1.Pod{},
		Kubeflow:   map[diagnose.Key]*spark.KubeflowApplication{},
		Apache:     map[diagnose.Key]*spark.ApacheApplication{},
		Events:     map[diagnose.Key][]diagnose.Event{},
		Created:    map[diagnose.Key]time.Time{},
		Owners:     map[types.UID]bool{},
		NodeReady:  map[string]corev1.NodeCondition{},
		Namespaces: map[string]map[string]string{},
		Coverage:   map[diagnose.Scope]diagnose.Coverage{},
	}}
}

func (c *collector) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// add takes one object as JSON. Of a kind that it does not know, it takes only the time.
func (c *collector) add(meta metav1.TypeMeta, object []byte) error {
	group := meta.GroupVersionKind().Group
	switch kind := meta.Kind; {
	case group == "" && kind == diagnose.KindPod:
		return decode(kind, object, c.addPod)
	case group == "" && (kind == diagnose.KindConfigMap || kind == diagnose.KindSecret || kind == "Namespace"):
		return decode(kind, object, func(o *metav1.PartialObjectMetadata) { c.addMetadata(kind, &o.ObjectMeta) })
	case group == "" && kind == "Node":
		return decode(kind, object, c.addNode)
	case (group == "" || group == "events.k8s.io") && kind == "Event":
		return decode(kind, object, c.addEvent)
	case group == spark.Kubeflow.Group && kind == spark.ApplicationKind:
		return decode(kind, object, func(app *spark.KubeflowApplication) {
			c.saw(app.Status.LastSubmissionAttemptTime.Time, app.Status.TerminationTime.Time)
			keepNewer(c.Kubeflow, c.key(kind, &app.ObjectMeta), app)
		})
	case group == spark.Apache.Group && kind == spark.ApplicationKind:
		return decode(kind, object, func(app *spark.ApacheApplication) {
			changed, _ := time.Parse(time.RFC3339, app.Status.CurrentState.LastTransitionTime)
			c.saw(changed)
			keepNewer(c.Apache, c.key(kind, &app.ObjectMeta), app)
		})
	}
	for _, known := range []string{diagnose.KindPod, diagnose.KindConfigMap, diagnose.KindSecret, spark.ApplicationKind} {
		if meta.Kind != known && strings.EqualFold(strings.TrimSpace(meta.Kind), known) {
			return fmt.Errorf("there is no kind %q: write %q", meta.Kind, known)
		}
	}
	var other metav1.PartialObjectMetadata
	if json.Unmarshal(object, &other) == nil {
		c.saw(other.CreationTimestamp.Time)
	}
	return nil
}

func decode[T any](kind string, object []byte, use func(*T)) error {
	value := new(T)
	err := json.Unmarshal(object, value)
	if err == nil {
		use(value)
		return nil
	}
	var named struct{ Metadata struct{ Name string } }
	_ = json.Unmarshal(object, &named) // the name only improves the message
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s holds a %s where Kubernetes has a %s", wrong.Field, wrong.Value, wrong.Type.Kind())
	}
	return fmt.Errorf("%s %q is not as kubectl writes it (%w): mend it, or save the dump again", kind, named.Metadata.Name, err)
}

// key notes that an object was seen, and returns its key.
func (c *collector) key(kind string, meta *metav1.ObjectMeta) diagnose.Key {
	meta.ManagedFields = nil
	c.saw(meta.CreationTimestamp.Time)
	scope := diagnose.Scope{Kind: kind, Namespace: meta.Namespace}
	c.Coverage[scope] = max(c.Coverage[scope], diagnose.Some)
	return diagnose.Key{Kind: kind, Namespace: meta.Namespace, Name: meta.Name}
}

func (c *collector) saw(times ...time.Time) {
	for _, t := range times {
		if t.After(c.Newest) {
			c.Newest = t
		}
	}
}

// keepNewer settles an object that is in two files.
func keepNewer[T metav1.Object](objects map[diagnose.Key]T, key diagnose.Key, object T) {
	version := func(o T) uint64 {
		n, _ := strconv.ParseUint(o.GetResourceVersion(), 10, 64)
		return n
	}
	old, seen := objects[key]
	if !seen || cmp.Or(object.GetCreationTimestamp().Compare(old.GetCreationTimestamp().Time), cmp.Compare(version(object), version(old))) >= 0 {
		objects[key] = object
	}
}

func (c *collector) addPod(pod *corev1.Pod) {
	c.saw(diagnose.DeletionRequested(pod))
	for _, condition := range pod.Status.Conditions {
		c.saw(condition.LastTransitionTime.Time)
	}
	for _, status := range pod.Status.ContainerStatuses {
		if run := status.State.Running; run != nil {
			c.saw(run.StartedAt.Time)
		} else if end := status.State.Terminated; end != nil {
			c.saw(end.FinishedAt.Time)
		}
	}
	key := c.key(diagnose.KindPod, &pod.ObjectMeta)
	if pod.Labels[spark.LabelRole] == "" { // it matters only as an executor's owner
		pod = &corev1.Pod{ObjectMeta: pod.ObjectMeta, Status: corev1.PodStatus{Phase: pod.Status.Phase, Conditions: pod.Status.Conditions}}
	}
	keepNewer(c.Pods, key, pod)
}

func (c *collector) addMetadata(kind string, meta *metav1.ObjectMeta) {
	key := c.key(kind, meta)
	if kind == "Namespace" {
		c.Namespaces[meta.Name] = meta.Annotations
		return
	}
	c.Created[key] = meta.CreationTimestamp.Time
	for _, owner := range meta.OwnerReferences {
		if owner.UID != "" {
			c.Owners[owner.UID] = true
		}
	}
}

func (c *collector) addNode(node *corev1.Node) {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			c.saw(condition.LastHeartbeatTime.Time, condition.LastTransitionTime.Time)
			c.NodeReady[node.Name] = condition
		}
	}
}

// event has the fields of both API groups. Its times are metav1.Time because that also reads a MicroTime.
type event struct {
	Metadata       metav1.ObjectMeta      `json:"metadata"`
	InvolvedObject corev1.ObjectReference `json:"involvedObject"`
	Regarding      corev1.ObjectReference `json:"regarding"`
	Reason         string                 `json:"reason"`
	Message        string                 `json:"message"`
	Note           string                 `json:"note"`
	EventTime      metav1.Time            `json:"eventTime"`
	LastTimestamp  metav1.Time            `json:"lastTimestamp"`
	DeprecatedLast metav1.Time            `json:"deprecatedLastTimestamp"`
	Series         struct {
		LastObservedTime metav1.Time `json:"lastObservedTime"`
	} `json:"series"`
}

func (c *collector) addEvent(e *event) {
	last := cmp.Or(e.Series.LastObservedTime, e.LastTimestamp, e.DeprecatedLast, e.EventTime, e.Metadata.CreationTimestamp).Time
	c.saw(last)
	if about := cmp.Or(e.InvolvedObject, e.Regarding); about.Kind == diagnose.KindPod {
		key := diagnose.Key{Kind: about.Kind, Namespace: cmp.Or(about.Namespace, e.Metadata.Namespace), Name: about.Name}
		c.Events[key] = append(c.Events[key], diagnose.Event{Pod: about.UID, Reason: e.Reason, Message: cmp.Or(e.Message, e.Note), Last: last})
	}
}

// inferCoverage decides what a dump holds all of, since it does not say what was asked for. Every namespace has the
// root CA's ConfigMap, without labels: a dump that has it was not filtered by name or by label.
func (c *collector) inferCoverage() {
	if c.paged {
		c.note("a list is only one page of a longer one, so nothing counts as missing for not being in it")
		return
	}
	for scope := range c.Coverage {
		if _, unfiltered := c.Created[diagnose.Key{Kind: diagnose.KindConfigMap, Namespace: scope.Namespace, Name: diagnose.RootCA}]; unfiltered {
			c.Coverage[scope] = diagnose.All
		}
	}
}
