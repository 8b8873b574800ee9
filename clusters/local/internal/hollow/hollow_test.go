package hollow

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/sparkgap/sparkgap/clusters"
)

// kubelet calls a runtime over gRPC, as a real one does.
type kubelet struct {
	*WithT
	ctx     context.Context
	runtime *Runtime
	client  cri.RuntimeServiceClient
}

func newKubelet(t *testing.T) *kubelet {
	g := NewWithT(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	runtime := Serve(listener, "/disk")
	t.Cleanup(runtime.Close)

	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = conn.Close() })
	return &kubelet{WithT: g, ctx: t.Context(), runtime: runtime, client: cri.NewRuntimeServiceClient(conn)}
}

// startPod starts a pod of one container in the namespace "arm".
func (k *kubelet) startPod(name, image string) (sandboxID, containerID string) {
	labels := map[string]string{"pod": name}
	config := &cri.PodSandboxConfig{
		Metadata:     &cri.PodSandboxMetadata{Namespace: "arm", Name: name},
		Labels:       labels,
		LogDirectory: "/var/log/pods/" + name,
	}
	sandbox, err := k.client.RunPodSandbox(k.ctx, &cri.RunPodSandboxRequest{Config: config})
	k.Expect(err).NotTo(HaveOccurred())

	created, err := k.client.CreateContainer(k.ctx, &cri.CreateContainerRequest{
		PodSandboxId:  sandbox.PodSandboxId,
		SandboxConfig: config,
		Config:        &cri.ContainerConfig{Image: &cri.ImageSpec{Image: image}, Labels: labels, LogPath: "main/0.log"},
	})
	k.Expect(err).NotTo(HaveOccurred())

	_, err = k.client.StartContainer(k.ctx, &cri.StartContainerRequest{ContainerId: created.ContainerId})
	k.Expect(err).NotTo(HaveOccurred())
	return sandbox.PodSandboxId, created.ContainerId
}

func (k *kubelet) status(id string) (*cri.ContainerStatus, error) {
	response, err := k.client.ContainerStatus(k.ctx, &cri.ContainerStatusRequest{ContainerId: id})
	return response.GetStatus(), err
}

func exitedWith(code int32) OmegaMatcher {
	return And(HaveField("State", cri.ContainerState_CONTAINER_EXITED), HaveField("ExitCode", code))
}

func TestAContainerHasALogPathOfItsOwn(t *testing.T) {
	k := newKubelet(t)
	_, id := k.startPod("driver", "spark")

	k.Expect(k.status(id)).To(HaveField("LogPath", "/var/log/pods/driver/main/0.log"))
}

func TestAContainerKeepsTheCodeOfWhatEndedItFirst(t *testing.T) {
	k := newKubelet(t)
	stoppedPod, stopped := k.startPod("stopped", "spark")
	killedPod, killed := k.startPod("killed", "spark")
	finishedPod, finished := k.startPod("finished", "spark")

	k.Expect(k.runtime.Finish("another-arm", "finished")).To(BeFalse())
	k.Expect(k.runtime.Finish("arm", "finished")).To(BeTrue())
	k.Expect(k.runtime.Finish("arm", "finished")).To(BeFalse())
	k.Expect(k.client.StopContainer(k.ctx, &cri.StopContainerRequest{ContainerId: stopped})).NotTo(BeNil())
	for _, id := range []string{stoppedPod, killedPod, finishedPod} {
		k.Expect(k.client.StopPodSandbox(k.ctx, &cri.StopPodSandboxRequest{PodSandboxId: id})).NotTo(BeNil())
	}

	k.Expect(k.status(finished)).To(exitedWith(0))
	k.Expect(k.status(stopped)).To(exitedWith(143))
	k.Expect(k.status(killed)).To(exitedWith(137))
}

func TestScriptedContainersEndWhileOthersAreRead(t *testing.T) {
	k := newKubelet(t)

	var pods sync.WaitGroup
	for range 8 {
		_, id := k.startPod("job", "hollow/run-for-5ms/exit-code-3")
		pods.Go(func() { k.Eventually(k.status, time.Minute, time.Millisecond).WithArguments(id).Should(exitedWith(3)) })
	}
	pods.Wait()
}

func TestListsHonourTheirFiltersAndARemovedPodIsGone(t *testing.T) {
	k := newKubelet(t)
	firstPod, first := k.startPod("first", "spark")
	_, second := k.startPod("second", "spark")
	k.runtime.Finish("arm", "second")

	exited := &cri.ContainerStateValue{State: cri.ContainerState_CONTAINER_EXITED}
	for filter, want := range map[*cri.ContainerFilter]string{
		{Id: second}:             second,
		{PodSandboxId: firstPod}: first,
		{State: exited}:          second,
		{LabelSelector: map[string]string{"pod": "first"}}: first,
	} {
		k.Expect(k.client.ListContainers(k.ctx, &cri.ListContainersRequest{Filter: filter})).
			To(HaveField("Containers", ConsistOf(HaveField("Id", want))), "%v", filter)
	}

	k.Expect(k.client.RemovePodSandbox(k.ctx, &cri.RemovePodSandboxRequest{PodSandboxId: firstPod})).NotTo(BeNil())
	_, err := k.status(first)
	k.Expect(status.Code(err)).To(Equal(codes.NotFound))
	k.Expect(k.client.ListPodSandbox(k.ctx, &cri.ListPodSandboxRequest{})).
		To(HaveField("Items", ConsistOf(HaveField("Metadata.Name", "second"))))
}

func TestAVariableWinsOverAnAnnotationAndThatOverTheImage(t *testing.T) {
	g := NewWithT(t)
	config := &cri.ContainerConfig{Image: &cri.ImageSpec{Image: "hollow/run-for-2s/exit-code-1:v1"}}
	annotations := map[string]string{"sparkgap.dev/exit-code": "2"}

	g.Expect(parseScript(nil, &cri.ContainerConfig{})).To(Equal(script{forever: true}))
	g.Expect(parseScript(nil, config)).To(Equal(script{runFor: 2 * time.Second, exitCode: 1}))
	g.Expect(parseScript(annotations, config)).To(Equal(script{runFor: 2 * time.Second, exitCode: 2}))

	config.Envs = []*cri.KeyValue{{Key: clusters.EnvExitCode, Value: []byte("3")}}
	g.Expect(parseScript(annotations, config)).To(Equal(script{runFor: 2 * time.Second, exitCode: 3}))

	config.Envs[0].Value = []byte("256")
	_, err := parseScript(nil, config)
	g.Expect(err).To(MatchError(ContainSubstring("from 0 to 255")))
}

func TestPullsFollowTheirDirective(t *testing.T) {
	g := NewWithT(t)
	pull := func(ctx context.Context, image string) error {
		_, err := images{}.PullImage(ctx, &cri.PullImageRequest{Image: &cri.ImageSpec{Image: image}})
		return err
	}
	abandoned, cancel := context.WithCancel(t.Context())
	cancel()

	g.Expect(pull(t.Context(), "spark")).To(Succeed())
	g.Expect(pull(t.Context(), "hollow/pull-1ms")).To(Succeed())
	g.Expect(pull(t.Context(), "hollow/pull-fail")).To(MatchError(ContainSubstring("not found")))
	g.Expect(pull(t.Context(), "hollow/pull-soon")).To(MatchError(ContainSubstring("write fail, hold or a duration")))
	g.Expect(pull(abandoned, "hollow/pull-hold")).To(MatchError(context.Canceled))
}
