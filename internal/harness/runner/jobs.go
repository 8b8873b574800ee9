package runner

import (
	"context"
	"slices"

	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/internal/systems/sparkjob"
)

// sparkImage returns the image in which real jobs run, or "".
func (r *Runner) sparkImage() string { return r.Programs.Jobs().Image(r.Cluster.Info().SparkImage) }

// jobSkip returns a skip for an arm whose real job cannot be run or faulted on this cluster, or nil.
func (r *Runner) jobSkip(s *scenario.Scenario, arm string) error {
	if !s.RunsJobs() || r.Cluster.Info().SparkImage != "" {
		return nil
	}
	if r.sparkImage() == "" {
		return skip("it runs a real Spark job: name a Spark image with --spark-image, or use --cluster local")
	}

	inPods := func(name string) bool { return s.Actors[scenario.ActorOf(name)].Traits().InPods }
	for _, fault := range s.FaultsOf(arm) {
		if slices.ContainsFunc(s.Faults[fault].Needs().Actors, inPods) {
			return skip("its fault acts on a driver or an executor, which sparkgap can reach only with --cluster local")
		}
	}

	for _, step := range s.StepsOf(arm) {
		c := step.Await
		if c != nil && (inPods(c.Exited) || inPods(c.Actor) || c.Request != nil && inPods(c.Request.Actor)) {
			return skip("it awaits the exit, the log or a request of a driver, which sparkgap sees only with --cluster local")
		}
	}
	return nil
}

// jobStandIns returns what is not real on the cluster when a scenario runs real jobs.
func (r *Runner) jobStandIns() []string {
	if r.Cluster.Info().SparkImage == "" {
		return nil // The user's image takes the place of the stand-in.
	}
	return []string{
		"container runtime: sparkgap's own (Spark's containers really run, with no limits; any other is hollow)",
		"DNS and storage: a hosts file in each pod, and a directory for each claim",
	}
}

func (t *trial) newDriver(arm *actors.Arm, name string) *actors.Driver {
	return actors.NewDriver(arm, name, t.Cluster, func(ctx context.Context) error {
		return sparkjob.PrepareNamespace(ctx, t.config, t.namespace)
	})
}

// programsFor gives a scenario with real jobs the real spark-submit, whoever runs it.
func (r *Runner) programsFor(s *scenario.Scenario) *systems.Programs {
	if s.RunsJobs() {
		return r.Programs.ForJobs()
	}
	return r.Programs
}
