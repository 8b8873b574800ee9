package model

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// application is what the model reads of a SparkApplication.
type application struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   spec   `json:"spec"`
	Status status `json:"status"`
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
	RetainPolicy policy        `json:"resourceRetainPolicy"`
	Timeouts     timeouts      `json:"applicationTimeoutConfig"`
	Restart      restartConfig `json:"restartConfig"`
	Instances    struct {
		InitExecutors int `json:"initExecutors"`
		MinExecutors  int `json:"minExecutors"`
	} `json:"instanceConfig"`
}

type timeouts struct {
	DriverStart      millis `json:"driverStartTimeoutMillis"`
	DriverReady      millis `json:"driverReadyTimeoutMillis"`
	ForceTermination millis `json:"forceTerminationGracePeriodMillis"`
}

type restartConfig struct {
	Policy      policy `json:"restartPolicy"`
	MaxAttempts int64  `json:"maxRestartAttempts"`
	Backoff     millis `json:"restartBackoffMillis"`
}

// policy says after which ends of an attempt something is done.
type policy string

const (
	never                   policy = "Never"
	always                  policy = "Always"
	onFailure               policy = "OnFailure"
	onInfrastructureFailure policy = "OnInfrastructureFailure"
)

// millis stays a count, because a timeout meant as "never" overflows a time.Duration.
type millis int64

func (m millis) shorterThan(d time.Duration) bool { return float64(m) < d.Seconds()*1000 }

// newApplication returns upstream's defaults, for an application to be decoded over.
func newApplication() *application {
	const fiveMinutes, thirtySeconds = 300_000, 30_000

	return &application{Spec: spec{Tolerations: tolerations{
		RetainPolicy: never,
		Timeouts:     timeouts{DriverStart: fiveMinutes, DriverReady: fiveMinutes, ForceTermination: fiveMinutes},
		Restart:      restartConfig{Policy: never, MaxAttempts: 3, Backoff: thirtySeconds},
	}}}
}

func decodeApplication(object *unstructured.Unstructured) (*application, error) {
	app := newApplication()
	if err := convert(object, app); err != nil {
		return nil, fmt.Errorf("the application is malformed: %w", err)
	}
	return app, nil
}

// convert goes through JSON, because apimachinery's converter cannot handle the history's integer keys.
func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, to)
}

// appID is Spark's name for the current attempt, such as etl-0.
func (a *application) appID() string {
	return fmt.Sprintf("%s-%d", a.Name, a.Status.CurrentAttempt.Info.ID)
}

// mainContainer returns the name that the application gives for Spark's container, or "".
func (s spec) mainContainer() string {
	return s.SparkConf["spark.kubernetes.driver.podTemplateContainerName"]
}

// prefixed returns the Spark properties that start with prefix, without it.
func (s spec) prefixed(prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range s.SparkConf {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = value
		}
	}
	return found
}
