// Package e2eframework_test is an ordinary e2e-framework suite, with the local cluster in place of kind.
package e2eframework_test

import (
	"context"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/e2e-framework/klient/wait"
	"sigs.k8s.io/e2e-framework/klient/wait/conditions"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/e2eprovider"
)

const (
	clusterName = "example"
	image       = "example.invalid/job:dev"
)

var environment = env.New()

func TestMain(m *testing.M) {
	provider := e2eprovider.NewProvider() // was kind.NewProvider()

	environment.Setup(
		envfuncs.CreateCluster(provider, clusterName),
		envfuncs.LoadImageToCluster(clusterName, image),
	)
	environment.Finish(envfuncs.DestroyCluster(clusterName))

	os.Exit(environment.Run(m))
}

func TestJob(t *testing.T) {
	feature := features.New("a job").Assess("is scheduled and runs to its end", runsToItsEnd).Feature()
	environment.Test(t, feature)
}

func runsToItsEnd(ctx context.Context, t *testing.T, config *envconf.Config) context.Context {
	job := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "job"},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers: []corev1.Container{{
				Name:  "job",
				Image: image,
				Env:   []corev1.EnvVar{{Name: clusters.EnvRunFor, Value: "100ms"}},
			}},
		},
	}

	resources := config.Client().Resources()
	if err := resources.Create(ctx, job); err != nil {
		t.Fatal(err)
	}

	succeeded := conditions.New(resources).PodPhaseMatch(job, corev1.PodSucceeded)
	if err := wait.For(succeeded, wait.WithInterval(100*time.Millisecond), wait.WithTimeout(2*time.Minute)); err != nil {
		t.Fatalf("the pod is %s: %v", job.Status.Phase, err)
	}
	return ctx
}
