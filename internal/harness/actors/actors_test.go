package actors

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify/history"
)

// TestMain makes the test binary a spark-submit too: "submit NAME" creates a pod, and then waits to be killed.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "submit" {
		fmt.Println(createPod(os.Args[2]))
		<-time.After(time.Hour)
	}
	SetDefaultEventuallyTimeout(time.Minute)
	os.Exit(m.Run())
}

func createPod(name string) error {
	connection, err := kube.LoadConfig(kube.ConfigSource{File: os.Getenv("KUBECONFIG")})
	if err != nil {
		return err
	}
	pods := coreclient.NewForConfigOrDie(connection.Config).Pods(connection.Namespace)
	_, err = pods.Create(context.Background(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

// fixture is an arm whose API server accepts everything.
type fixture struct {
	*WithT
	t       *testing.T
	arm     *Arm
	aborted chan error
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{WithT: NewWithT(t), t: t, aborted: make(chan error, 10)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
	}))
	t.Cleanup(server.Close)

	recorder := history.NewRecorder(io.Discard, history.Header{Namespace: "arm"})
	proxy, err := apiproxy.Start(&rest.Config{Host: server.URL}, apiproxy.Options{Recorder: recorder})
	f.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = proxy.Close() })

	programs, err := (&systems.Choices{}).Fetch(t.Context(), nil)
	f.Expect(err).NotTo(HaveOccurred())
	f.arm = &Arm{
		Programs: programs, Proxy: proxy, Recorder: recorder,
		Values:  scenario.Values{scenario.Namespace: "arm"},
		Scratch: t.TempDir(), LogDir: t.TempDir(), CommandDir: t.TempDir(),
		Abort: func(err error) { f.aborted <- err },
	}
	return f
}

// start starts a shell script as the actor "a".
func (f *fixture) start(spec scenario.Actor, script string) *Actor {
	spec.Command = []string{"sh", "-c", script}
	a, err := New(f.arm, "a", spec)
	f.Expect(err).NotTo(HaveOccurred())
	f.t.Cleanup(func() { f.Expect(a.Close()).To(Succeed()) })
	f.Expect(a.Start(f.t.Context())).To(Succeed())
	return a
}

func (f *fixture) inject(pod string, action apiproxy.Action) *apiproxy.Injection {
	injection, err := f.arm.Proxy.Inject(apiproxy.Fault{
		Name: pod, Do: action, Request: apiproxy.Match{Actor: "a/spark-submit", Verb: "create", Name: pod},
	})
	f.Expect(err).NotTo(HaveOccurred())
	return injection
}

func (f *fixture) phases() (phases []history.Phase) {
	for _, e := range f.arm.Proxy.History().Entries {
		if e.Owner != nil {
			phases = append(phases, e.Owner.Phase)
		}
	}
	return phases
}

func logOf(a *Actor) func() string {
	return func() string {
		text, _ := os.ReadFile(a.Log())
		return string(text)
	}
}

func TestAProcessThatHasExitedCannotBeKilled(t *testing.T) {
	f := newFixture(t)
	a := f.start(scenario.Actor{Owns: "job"}, "true")
	f.Eventually(a.Running).Should(BeFalse())

	f.Expect(a.Find()).Error().To(MatchError("a was not running"))
	f.Expect(a.FindChild("")).Error().To(MatchError(ContainSubstring("not running")))
}

func TestAKillReturnsWithTheExitInTheHistory(t *testing.T) {
	f := newFixture(t)
	a := f.start(scenario.Actor{Owns: "job"}, "exec tail -f /dev/null")

	send, err := a.Find()
	f.Expect(err).NotTo(HaveOccurred())
	send(apiproxy.KillTree)

	entries := f.arm.Proxy.History().Entries
	f.Expect(entries[len(entries)-1].Process).To(HaveField("Exit", "signal: killed"))
	f.Expect(f.phases()).To(Equal([]history.Phase{history.Running, history.Unknown}))
	f.Expect(f.aborted).To(BeEmpty())
}

func TestAnOwnersExitStatusIsItsVerdict(t *testing.T) {
	for script, want := range map[string]history.Phase{"true": history.Succeeded, "false": history.Failed} {
		f := newFixture(t)
		f.arm.Recorder.Record(history.Entry{Object: &history.Object{Kind: "Pod", Name: "driver", Body: []byte("{}")}})
		a := f.start(scenario.Actor{Owns: "job"}, script)
		f.Eventually(a.Running).Should(BeFalse())

		f.Expect(f.phases()).To(Equal([]history.Phase{history.Running, want}))
		f.Expect(f.aborted).To(BeEmpty())
	}
}

func TestAnOwnerThatFailsBeforeAnyPodHasFailedByItself(t *testing.T) {
	f := newFixture(t)
	a := f.start(scenario.Actor{Owns: "job"}, "echo no such DAG; false")
	f.Eventually(a.Running).Should(BeFalse())

	f.Expect(f.aborted).To(Receive(And(BeAssignableToTypeOf(Failure{}), MatchError(ContainSubstring("no such DAG")))))
}

func TestSetupRunsOnceWithTheActorsEnvironment(t *testing.T) {
	f := newFixture(t)
	a := f.start(scenario.Actor{
		Owns:  "job",
		Env:   map[string]string{"STORE": "{{scratch}}/store"},
		Setup: []string{"sh", "-c", `echo {{namespace}} >>"$STORE"`},
	}, `cat "$STORE"`)
	f.Eventually(a.Running).Should(BeFalse())

	f.Expect(a.Start(t.Context())).To(Succeed())
	f.Eventually(a.Running).Should(BeFalse())
	f.Expect(logOf(a)()).To(Equal("arm\narm\n"))
}

func TestAFailedSetupStopsTheStart(t *testing.T) {
	f := newFixture(t)
	a, err := New(f.arm, "a", scenario.Actor{Owns: "job", Command: []string{"true"}, Setup: []string{"ls", "absent"}})
	f.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { f.Expect(a.Close()).To(Succeed()) })

	f.Expect(a.Start(t.Context())).To(MatchError(MatchRegexp(`(?s)setup of the actor a.*last output.*absent`)))
	f.Expect(f.phases()).To(BeEmpty())
}

func TestTheActorsSparkSubmitIsFirstOnItsPath(t *testing.T) {
	f := newFixture(t)
	a := f.start(scenario.Actor{SparkSubmit: true}, "command -v spark-submit")
	f.Eventually(a.Running).Should(BeFalse())

	f.Expect(logOf(a)()).To(Equal(a.scratch(sparkHomeDir, "bin", "spark-submit") + "\n"))
}

func TestASparkSubmitIsLoadingUntilItsFirstRequest(t *testing.T) {
	f := newFixture(t)
	held := f.inject("driver", apiproxy.Hold)
	a := f.start(scenario.Actor{SparkSubmit: true}, "spark-submit driver")
	f.Eventually(held.Fired()).Should(BeClosed())

	f.Expect(a.Loading()).To(BeFalse())
	f.Expect(f.arm.Proxy.History().Entries).To(ContainElement(WithTransform(func(e history.Entry) bool {
		return e.Fault != nil && e.Fault.Request != nil && e.Fault.Request.Loading > 0
	}, BeTrue())))
}

func TestEachSparkSubmitCanBeKilledByItself(t *testing.T) {
	f := newFixture(t)
	a := f.start(scenario.Actor{SparkSubmit: true}, `
		submit() { "$SPARK_HOME/bin/spark-submit" $1; echo "$1 ended"; }
		mkfifo first second
		read _ <first; submit older &
		read _ <second; submit newer &
		wait`)
	openGate := func(name string) {
		gate := filepath.Join(f.arm.CommandDir, name)
		f.Eventually(gate).Should(BeAnExistingFile())
		f.Expect(os.WriteFile(gate, []byte("\n"), 0)).To(Succeed())
	}

	older := f.inject("older", apiproxy.Hold)
	newer := f.inject("newer", apiproxy.Hold)
	openGate("first")
	f.Eventually(older.Fired()).Should(BeClosed())
	openGate("second")
	f.Eventually(newer.Fired()).Should(BeClosed())

	children := a.liveChildren()
	f.Expect(children).To(HaveLen(2))
	send, err := a.FindChild(fmt.Sprint(children[0].pid))
	f.Expect(err).NotTo(HaveOccurred())
	send(apiproxy.KillTree)

	f.Eventually(logOf(a)).Should(ContainSubstring("older ended"))
	f.Expect(a.liveChildren()).To(Equal(children[1:]))
}

func TestASparkSubmitThatIsNoDescendantIsKilledByAFaultAndAtTheEnd(t *testing.T) {
	f := newFixture(t)
	a := f.start(scenario.Actor{SparkSubmit: true}, `
		mkfifo gate; read _ <gate
		(setsid "$SPARK_HOME/bin/spark-submit" doomed &)
		(setsid "$SPARK_HOME/bin/spark-submit" spared &)
		exec tail -f /dev/null`)
	kill := f.inject("doomed", apiproxy.KillBefore)
	hold := f.inject("spared", apiproxy.Hold)
	gate := filepath.Join(f.arm.CommandDir, "gate")
	f.Eventually(gate).Should(BeAnExistingFile())
	f.Expect(os.WriteFile(gate, []byte("\n"), 0)).To(Succeed())

	f.Eventually(kill.Fired()).Should(BeClosed())
	f.Eventually(hold.Fired()).Should(BeClosed())
	f.Eventually(a.liveChildren).Should(HaveLen(1))

	f.Expect(a.Close()).To(Succeed())
	f.Eventually(a.liveChildren).Should(BeEmpty())
}

func TestWhichExitsBreakAnExperiment(t *testing.T) {
	for name, test := range map[string]struct {
		exit          exit
		want          error
		subjectFailed bool
	}{
		"work done":                 {exit: exit{success: true, spoke: true}},
		"a failure after a fault":   {exit: exit{spoke: true, afterFault: true}},
		"a server that was killed":  {exit: exit{keepsRunning: true, killed: true, signalled: true, targeted: true}},
		"out of memory":             {exit{subject: true, spoke: true, killed: true, targeted: true}, errKilledFromOutside, false},
		"never at the proxy":        {exit{subject: true, success: true}, errNeverSpoke, false},
		"a subject's failure":       {exit{subject: true, spoke: true}, errFailedUnprovoked, true},
		"a remedy's failure":        {exit{spoke: true}, errFailedUnprovoked, false},
		"a server that never began": {exit{subject: true, keepsRunning: true}, errExitedEarly, false},
		"a server that crashed":     {exit{subject: true, keepsRunning: true, wasReady: true}, errExitedEarly, true},
		"a crash after a fault":     {exit{subject: true, keepsRunning: true, wasReady: true, afterFault: true}, errExitedEarly, true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			if test.want == nil {
				g.Expect(test.exit.unexplained()).To(Succeed())
				return
			}
			g.Expect(test.exit.unexplained()).To(MatchError(test.want))
			g.Expect(test.exit.failedByItself()).To(Equal(test.subjectFailed))
		})
	}
}
