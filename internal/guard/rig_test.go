//go:build !unit

package guard_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/guard"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

// beGuard makes the test binary the guard, so that a fault can kill it for real.
const beGuard = "SPARKGAP_TEST_BE_GUARD"

func TestMain(m *testing.M) {
	if os.Getenv(beGuard) != "" {
		os.Exit(exit.Main(guard.Command("sparkgap-guard"), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	// These tests mostly wait, so more of them than there are cores can overlap. -parallel still overrides this.
	_ = flag.Set("test.parallel", "4")
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	testenv.Main(m)
}

// rig is a namespace, seen directly by the test and through a proxy by its guards.
type rig struct {
	*WithT
	t         *testing.T
	ctx       context.Context
	namespace string
	client    kubernetes.Interface
	dynamic   dynamic.Interface
	pods      typedv1.PodInterface
	proxy     *apiproxy.Proxy
	guards    int
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, testenv.Cluster(t))
}

func rigOn(t *testing.T, cluster clusters.Cluster) *rig {
	r := &rig{
		WithT: NewWithT(t), t: t, ctx: t.Context(), namespace: testenv.Namespace(t, cluster),
		client: kubernetes.NewForConfigOrDie(cluster.Config()), dynamic: dynamic.NewForConfigOrDie(cluster.Config()),
	}
	r.pods = r.client.CoreV1().Pods(r.namespace)
	r.connectAs(cluster.Config(), r.namespace)
	return r
}

// connectAs gives later guards these credentials, and keeps their writes to one namespace, if it is named.
func (r *rig) connectAs(config *rest.Config, namespace string) {
	proxy, err := apiproxy.Start(config, apiproxy.Options{Namespace: namespace})
	r.Expect(err).NotTo(HaveOccurred())
	r.t.Cleanup(func() { _ = proxy.Close() })
	r.proxy = proxy
}

func (r *rig) ok(_ any, err error) {
	r.t.Helper()
	r.Expect(err).NotTo(HaveOccurred())
}

// wedge creates a driver without its ConfigMap.
func (r *rig) wedge(name string, changes ...guardtest.Change) *corev1.Pod {
	r.t.Helper()
	pod, err := r.pods.Create(r.ctx, guardtest.Driver(name, changes...), metav1.CreateOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	return pod
}

// complete creates a driver's ConfigMap.
func (r *rig) complete(name string) {
	r.t.Helper()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: guardtest.ConfMap(name)}}
	r.ok(r.client.CoreV1().ConfigMaps(r.namespace).Create(r.ctx, configMap, metav1.CreateOptions{}))
}

func (r *rig) submit(name string, changes ...guardtest.Change) *corev1.Pod {
	r.t.Helper()
	r.complete(name)
	return r.wedge(name, changes...)
}

func (r *rig) uncomplete(name string) {
	r.t.Helper()
	r.ok(nil, r.client.CoreV1().ConfigMaps(r.namespace).Delete(r.ctx, guardtest.ConfMap(name), metav1.DeleteOptions{}))
}

func (r *rig) pod(name string) (*corev1.Pod, error) {
	return r.pods.Get(r.ctx, name, metav1.GetOptions{})
}

// patchPod applies a JSON merge patch.
func (r *rig) patchPod(name, patch string) {
	r.t.Helper()
	r.ok(r.pods.Patch(r.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
}

func (r *rig) awaitPhase(name string, phase corev1.PodPhase) {
	r.t.Helper()
	r.Eventually(r.pod).WithArguments(name).Should(HaveField("Status.Phase", phase))
}

// alive names the pods that nobody has deleted.
func (r *rig) alive() ([]string, error) {
	list, err := r.pods.List(r.ctx, metav1.ListOptions{})
	var names []string
	for _, pod := range list.Items {
		if pod.DeletionTimestamp == nil {
			names = append(names, pod.Name)
		}
	}
	return names, err
}

// sentinel returns once a guard has reaped a pod that is younger than all others, and so has had its chance at them.
func (r *rig) sentinel() {
	r.t.Helper()
	r.wedge("sentinel", guardtest.Gated)
	r.awaitRemoval("sentinel")
}

// awaitRemoval returns once a pod's name is free. The API server marks even an unscheduled pod before it removes it.
func (r *rig) awaitRemoval(name string) {
	r.t.Helper()
	r.Eventually(func() error {
		_, err := r.pod(name)
		return err
	}).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func (r *rig) requests() []history.Request {
	var all []history.Request
	for _, entry := range r.proxy.History().Entries {
		if entry.Request != nil {
			all = append(all, *entry.Request)
		}
	}
	return all
}

// writes lists the accepted writes to pods and applications, as in "delete pods etl".
func (r *rig) writes() []string {
	var writes []string
	for _, request := range r.requests() {
		if request.Applied() && request.Resource != "events" && request.Resource != "leases" {
			writes = append(writes, request.String())
		}
	}
	return writes
}

// actor is a guard with its own identity and audit. It can be started again after it dies.
type actor struct {
	*rig
	name, dir       string
	env             []string
	health, metrics string
	process         atomic.Pointer[proc.Process]
}

func (r *rig) guard() *actor {
	r.guards++
	a := &actor{rig: r, name: fmt.Sprint("guard", r.guards), dir: r.t.TempDir()}
	config := r.proxy.Add(apiproxy.Actor{Name: a.name, Signal: func(apiproxy.Signal) { a.kill() }})
	a.useConfig(config)
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Logf("%s's log:\n%s", a.name, a.log())
		}
	})
	return a
}

func (a *actor) useConfig(config *rest.Config) {
	data, err := kube.Kubeconfig(config, a.namespace)
	a.Expect(err).NotTo(HaveOccurred())
	a.Expect(os.WriteFile(a.path("kubeconfig"), data, 0o600)).To(Succeed())
}

func (a *actor) path(name string) string { return filepath.Join(a.dir, name) }
func (a *actor) kill()                   { a.process.Load().Kill() }

func (a *actor) log() string {
	data, _ := os.ReadFile(a.path("log"))
	return string(data)
}

func (a *actor) launch(args ...string) *proc.Process {
	self, err := os.Executable()
	a.Expect(err).NotTo(HaveOccurred())

	common := []string{"--kubeconfig", a.path("kubeconfig"), "--audit", a.path("audit"), "--grace", "300ms"}
	cmd := exec.Command(self, slices.Concat(common, args)...)
	cmd.Env = slices.Concat(os.Environ(), a.env, []string{beGuard + "=1"})

	process, err := proc.Start(cmd, a.path("log"))
	a.Expect(err).NotTo(HaveOccurred())
	a.process.Store(process)
	a.t.Cleanup(process.Kill)
	return process
}

// start returns once the guard is ready.
func (a *actor) start(args ...string) *actor {
	a.t.Helper()
	a.health, a.metrics = a.address(), a.address()
	process := a.launch(slices.Concat(args, []string{"--health-address", a.health, "--metrics-address", a.metrics})...)
	a.Eventually(func() (string, error) {
		select {
		case <-process.Done():
			return "", StopTrying("the guard exited").Wrap(process.Failure())
		default:
			return fetch(a.health + "/readyz")
		}
	}).Should(Equal("ok"))
	return a
}

// once makes a single pass, and returns its exit code.
func (a *actor) once(args ...string) int {
	a.t.Helper()
	return a.exitCode(a.launch(append(args, "--once")...))
}

func (a *actor) exitCode(process *proc.Process) int {
	a.t.Helper()
	a.Eventually(process.Done()).Should(BeClosed())
	return process.State().ExitCode()
}

func (a *actor) address() string {
	port, reservation, err := proc.ReservePort()
	a.Expect(err).NotTo(HaveOccurred())
	a.t.Cleanup(func() { _ = reservation.Close() })
	return fmt.Sprint("127.0.0.1:", port)
}

func (a *actor) scrape() (string, error) { return fetch(a.metrics + "/metrics") }

func fetch(address string) (string, error) {
	response, err := http.Get("http://" + address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (a *actor) inject(do apiproxy.Action, verb, resource string, changes ...func(*apiproxy.Fault)) *apiproxy.Injection {
	a.t.Helper()
	fault := apiproxy.Fault{Name: string(do), Do: do,
		Request: apiproxy.Match{Actor: a.name, Verb: verb, Resource: resource}}
	for _, change := range changes {
		change(&fault)
	}
	injection, err := a.proxy.Inject(fault)
	a.Expect(err).NotTo(HaveOccurred())
	return injection
}

func (a *actor) records() []journal.Record {
	data, _ := os.ReadFile(a.path("audit"))
	var records []journal.Record
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var record journal.Record
		a.Expect(json.Unmarshal(line, &record)).To(Succeed())
		records = append(records, record)
	}
	return records
}

// steps lists the audit as in "intent etl".
func (a *actor) steps() []string {
	var steps []string
	for _, record := range a.records() {
		steps = append(steps, string(record.Step)+" "+record.Name)
	}
	return steps
}
