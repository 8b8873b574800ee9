package existing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/kube"
)

const (
	// trialTimeout leaves time for an autoscaler to add a node.
	trialTimeout = 5 * time.Minute
	// trialExitCode is one that no other image would end with by chance.
	trialExitCode  = 42
	trialContainer = "stand-in"
)

// trial puts a pod through a server-side dry run, and then runs it, since admission does not pull images. Without it
// a missing image would look like the very wedge that a scenario is after.
func (c *Cluster) trial(ctx context.Context) (err error) {
	namespace, release, err := c.Namespace(ctx, "sparkgap-trial-"+rand.String(6))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release(ctx)) }()

	pod := trialPod(c.opts.Image)
	if err := c.AdaptPod(pod); err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(c.config)
	if err != nil {
		return err
	}
	pods := client.CoreV1().Pods(namespace)

	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	if _, err := pods.Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
		return fmt.Errorf("the cluster refuses the run's pods in a dry run: %w\n"+
			"Meet its rules with --image or --pod-template", err)
	}

	pod, err = pods.Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("creating a trial pod: %w", err)
	}
	return c.awaitTrial(ctx, pods, pod.Name)
}

func trialPod(image string) *corev1.Pod {
	container := corev1.Container{
		Name:  trialContainer,
		Image: image,
		Env: []corev1.EnvVar{
			{Name: clusters.EnvRunFor, Value: "1ms"},
			{Name: clusters.EnvExitCode, Value: strconv.Itoa(trialExitCode)},
		},
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "sparkgap-trial-"},
		Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{container}},
	}
}

func (c *Cluster) awaitTrial(ctx context.Context, pods typedcorev1.PodInterface, name string) error {
	var outcome error
	err := kube.Until(ctx, func(ctx context.Context) error {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}

		final, problem := judgeTrial(pod.Status, c.opts.Image)
		if !final {
			return problem
		}
		outcome = problem
		return nil
	})
	if err != nil {
		return fmt.Errorf("a trial pod did not run to its end: %w", err)
	}
	return outcome
}

// judgeTrial says what is wrong with the trial pod, and whether waiting could change that.
func judgeTrial(status corev1.PodStatus, image string) (final bool, problem error) {
	const build = "docs/existing-clusters.md shows how to build it"

	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if err := checkCanStart(container); err != nil {
			return true, err
		}
	}

	for _, container := range status.ContainerStatuses {
		if container.Name != trialContainer {
			continue
		}
		switch ended := container.State.Terminated; {
		case ended != nil && ended.ExitCode == trialExitCode:
			return true, nil
		case ended != nil:
			return true, fmt.Errorf("the image %s did not act as the stand-in container: told to exit with code %d, "+
				"it ended with %d (%s). %s", image, trialExitCode, ended.ExitCode, ended.Reason, build)
		case container.State.Running != nil:
			return false, fmt.Errorf("the image %s keeps running, so it is not the stand-in container (%s)", image, build)
		}
	}

	if status.Phase == corev1.PodFailed {
		return true, fmt.Errorf("a trial pod failed before it ran: %s: %s\nChoose other nodes with --pod-template",
			status.Reason, status.Message)
	}
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return false, fmt.Errorf("no node takes it (%s): set a nodeSelector or tolerations with --pod-template",
				condition.Message)
		}
	}
	return false, errors.New("its container has not started: " +
		"check that the volumes of --pod-template exist in the run's namespace")
}

// checkCanStart returns an error for a container that waits for something that will not come.
func checkCanStart(container corev1.ContainerStatus) error {
	waiting := container.State.Waiting
	if waiting == nil {
		return nil
	}

	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
		return fmt.Errorf("the cluster cannot pull the image %s: %s: %s\nPush it, and check --image and --pull-secret",
			container.Image, waiting.Reason, waiting.Message)
	case "CreateContainerConfigError":
		return fmt.Errorf("the kubelet refuses the run's pods: %s\n"+
			"Set what it lacks, such as securityContext.runAsUser, with --pod-template", waiting.Message)
	default:
		return nil
	}
}
