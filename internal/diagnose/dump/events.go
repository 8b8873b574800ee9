package dump

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/spark"
)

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
	last := cmp.Or(e.Series.LastObservedTime, e.LastTimestamp, e.DeprecatedLast, e.EventTime, e.Metadata.CreationTimestamp)
	c.sawTime(last.Time)

	about := cmp.Or(e.InvolvedObject, e.Regarding)
	if about.Kind != diagnose.KindPod && !isHolder(about.Kind) && !spark.IsApplicationKind(about.Kind) {
		return
	}

	key := diagnose.Key{Kind: about.Kind, Namespace: cmp.Or(about.Namespace, e.Metadata.Namespace), Name: about.Name}
	c.keepEvent(key, diagnose.Event{About: about.UID, Reason: e.Reason, Message: cmp.Or(e.Message, e.Note), Last: last.Time})
}

// holder is an object by which a batch scheduler or a queue holds a job.
type holder struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		Conditions []struct {
			Reason             string      `json:"reason"`
			Message            string      `json:"message"`
			LastTransitionTime metav1.Time `json:"lastTransitionTime"`
		} `json:"conditions"`
	} `json:"status"`
}

func isHolder(kind string) bool {
	return kind == diagnose.KindPodGroup || kind == diagnose.KindWorkload
}

// addHolder keeps the conditions as events. They say the same, and do not expire.
func (c *collector) addHolder(kind string, h *holder) {
	key := c.register(kind, &h.Metadata)

	for _, condition := range h.Status.Conditions {
		since := condition.LastTransitionTime.Time
		c.keepEvent(key, diagnose.Event{About: h.Metadata.UID, Reason: condition.Reason, Message: condition.Message, Last: since})
	}
}

func (c *collector) keepEvent(key diagnose.Key, e diagnose.Event) {
	// Kueue names a Workload after its job, and adds a hash.
	if hash := strings.LastIndexByte(key.Name, '-'); key.Kind == diagnose.KindWorkload && hash > 0 {
		key.Name = key.Name[:hash]
	}

	c.account(key, &e)
	c.Events[key] = append(c.Events[key], e)
}
