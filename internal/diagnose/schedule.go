package diagnose

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// KindSchedule is the kind of a Schedule.
const KindSchedule = "ScheduledSparkApplication"

// labelSchedule names the schedule on each of its runs.
const labelSchedule = "sparkoperator.k8s.io/scheduled-app-name"

// ScheduleResource serves Schedules.
var ScheduleResource = spark.Kubeflow.WithResource("scheduledsparkapplications")

// Schedule is what is read of the Kubeflow operator's ScheduledSparkApplication.
type Schedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Schedule          string `json:"schedule"`
		Suspend           bool   `json:"suspend"`
		ConcurrencyPolicy string `json:"concurrencyPolicy"`
	} `json:"spec"`
	Status struct {
		ScheduleState string      `json:"scheduleState"`
		Reason        string      `json:"reason"`
		LastRunName   string      `json:"lastRunName"`
		NextRun       metav1.Time `json:"nextRun"`
	} `json:"status"`
}

func (c *cluster) findSchedules() []Finding {
	var findings []Finding
	for _, s := range c.Schedules {
		findings = append(findings, c.limitWait(c.judgeSchedule(s)).about(s.TypeMeta, &s.ObjectMeta, roleSchedule, s.Name))
	}
	return findings
}

func (c *cluster) judgeSchedule(s *Schedule) Finding {
	created, due := s.CreationTimestamp.Time, s.Status.NextRun.Time

	switch {
	case s.Spec.Suspend:
		return found(Waiting, suspended, created, "spec.suspend is true")
	case s.Status.ScheduleState == "FailedValidation":
		f := found(Blocked, scheduleInvalid, created, "its state is %s", clause(s.Status.ScheduleState, s.Status.Reason))
		return f.with("its schedule is now %q", s.Spec.Schedule)
	case due.IsZero():
		return c.afterGrace(found(Blocked, notSubmitted, created, "no operator has given it a time to run"))
	case !c.overdue(due):
		return found(Healthy, scheduled, created, "its next run is due at %s", stamp(due))
	case s.Spec.ConcurrencyPolicy == "Forbid" && s.Status.LastRunName != "":
		return found(Waiting, runOverdue, due,
			"a run was due at %s, and its policy forbids one until %s has ended", stamp(due), s.Status.LastRunName)
	}

	f := found(Blocked, runOverdue, due, "a run was due at %s, and has not been started", stamp(due))
	return f.advising(checkOperator, findOperator)
}
