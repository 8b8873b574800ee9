// Package standin builds and steers the container that stands in for Spark's driver on real container runtimes.
package standin

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// Entrypoint is the program's path in its image.
const Entrypoint = "/standin"

// Description names the stand-in in reports.
const Description = "driver container: a small program in place of Spark's image"

//go:embed main/main.go
var source []byte

// Image is the name of the image that WriteImage writes. The tag follows the program's source.
func Image() string { return fmt.Sprintf("sparkgap.invalid/driver:%.6x", sha256.Sum256(source)) }

// WriteImage compiles the program for Linux on arch with the user's Go, and writes an image archive that containerd,
// Docker and Podman can load.
func WriteImage(ctx context.Context, w io.Writer, arch string) error {
	dir, remove, err := proc.TempDir("sparkgap-standin-")
	if err != nil {
		return err
	}
	defer func() { _ = remove() }()
	if err := os.WriteFile(filepath.Join(dir, "main.go"), source, 0o600); err != nil {
		return err
	}

	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", "standin", "main.go")
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOFLAGS=", "GOWORK=off")
	if err := proc.Run(ctx, cmd); err != nil {
		return fmt.Errorf("building the driver's stand-in, which needs Go on PATH: %w", err)
	}

	program, err := os.ReadFile(filepath.Join(dir, "standin"))
	if err != nil {
		return err
	}
	return Archive(w, Image(), arch, Entrypoint, program)
}

// Finish has the stand-in in a pod's first container exit with 0, and waits until the pod's status shows that.
func Finish(ctx context.Context, config *rest.Config, namespace, name string) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	pods := client.CoreV1().Pods(namespace)
	pod, err := pods.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	container := pod.Spec.Containers[0].Name

	options := &corev1.PodExecOptions{Container: container, Command: []string{Entrypoint, "--finish"}, Stderr: true}
	url := client.CoreV1().RESTClient().Get().
		Namespace(namespace).Resource("pods").Name(name).SubResource("exec").
		VersionedParams(options, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewWebSocketExecutor(config, "GET", url.String())
	if err != nil {
		return err
	}

	// The container can end before the command does, so only the pod's status tells whether it worked.
	execErr := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stderr: io.Discard})
	return kube.Until(ctx, func(ctx context.Context) error {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return kube.IgnoreNotFound(err)
		}
		for _, status := range pod.Status.ContainerStatuses {
			if status.Name == container && status.State.Running != nil {
				return errors.Join(fmt.Errorf("pod %s did not finish: is its image sparkgap's stand-in?", name), execErr)
			}
		}
		return nil
	})
}
