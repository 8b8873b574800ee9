package model

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// application is what the model reads of a SparkApplication.
type application struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   spec               `json:"spec"`
	Status spark.ApacheStatus `json:"status"`
}

type spec struct {
	RuntimeVersions struct {
		SparkVersion string `json:"sparkVersion"`
	} `json:"runtimeVersions"`
	SparkConf  map[string]string `json:"sparkConf"`
	DriverSpec struct {
		PodTemplateSpec corev1.PodTemplateSpec `json:"podTemplateSpec"`
	} `json:"driverSpec"`
	Tolerations tolerations `json:"applicationTolerations"`
}

type tolerations struct {
	RetainPolicy string `json:"resourceRetainPolicy"`
	Timeouts     struct {
		DriverStart      millis `json:"driverStartTimeoutMillis"`
		DriverReady      millis `json:"driverReadyTimeoutMillis"`
		ForceTermination millis `json:"forceTerminationGracePeriodMillis"`
	} `json:"applicationTimeoutConfig"`
	Restart struct {
		Policy string `json:"restartPolicy"`
	} `json:"restartConfig"`
	Instances struct {
		InitExecutors int `json:"initExecutors"`
		MinExecutors  int `json:"minExecutors"`
	} `json:"instanceConfig"`
}

// millis stays a count, because a timeout meant as "never" overflows a time.Duration.
type millis int64

func (m millis) passed(since, now time.Time) bool { return now.Sub(since).Milliseconds() > int64(m) }

// newApplication returns upstream's defaults, for an application to be decoded over.
func newApplication() *application {
	const fiveMinutes = 300_000
	var app application
	t := &app.Spec.Tolerations
	t.RetainPolicy, t.Restart.Policy = "Never", "Never"
	t.Timeouts.DriverStart, t.Timeouts.DriverReady, t.Timeouts.ForceTermination = fiveMinutes, fiveMinutes, fiveMinutes
	return &app
}

// enter returns a copy of status that has moved on to the state.
func enter(status spark.ApacheStatus, state spark.ApacheState, now time.Time) spark.ApacheStatus {
	state.LastTransitionTime = now.UTC().Format(time.RFC3339Nano)
	var next int64
	for id := range status.StateTransitionHistory {
		next = max(next, id+1)
	}
	history := map[int64]spark.ApacheState{next: state}
	maps.Copy(history, status.StateTransitionHistory)
	return spark.ApacheStatus{CurrentState: state, StateTransitionHistory: history}
}

func state(summary spark.ApacheSummary, message string) spark.ApacheState {
	return spark.ApacheState{CurrentStateSummary: summary, Message: message}
}
