//go:build real

package apiproxy_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

// fabric8 is testdata/Client.java at work as the actor "a".
type fabric8 struct {
	*rig
	cmd    *exec.Cmd
	input  io.Writer
	output *gbytes.Buffer
	exited chan struct{}
}

// compileClient returns the class path of the client, over the jars of a Spark.
func compileClient(t *testing.T, version string) string {
	jars, classes := filepath.Join(testenv.Spark(t, version), "jars", "*"), t.TempDir()

	output, err := exec.Command("javac", "-proc:none", "-cp", jars, "-d", classes, "testdata/Client.java").CombinedOutput()
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), "this test needs a JDK: %s", output)

	return classes + string(os.PathListSeparator) + jars
}

func startFabric8(t *testing.T, classPath string) *fabric8 {
	f := &fabric8{rig: newRig(t), output: gbytes.NewBuffer(), exited: make(chan struct{})}

	home := t.TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	text, err := kube.Kubeconfig(f.proxy.Add(apiproxy.Actor{Name: "a", Signal: f.signal}), f.namespace)
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(os.WriteFile(kubeconfig, text, 0o600)).To(Succeed())

	f.cmd = exec.Command("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classPath, "Client")
	f.cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig, "KUBERNETES_AUTH_TRYSERVICEACCOUNT=false"}
	f.cmd.Stdout, f.cmd.Stderr = f.output, f.output
	f.input, err = f.cmd.StdinPipe()
	f.Expect(err).NotTo(HaveOccurred())

	f.Expect(f.cmd.Start()).To(Succeed())
	go func() {
		_ = f.cmd.Wait() // The outcome is in ProcessState.
		close(f.exited)
	}()

	t.Cleanup(func() {
		f.signal(apiproxy.KillTree)
		if t.Failed() {
			t.Logf("%s\n%q", f.output.Contents(), f.requests())
		}
	})
	return f
}

func (f *fabric8) signal(signal apiproxy.Signal) {
	if signal == apiproxy.Terminate {
		_ = f.cmd.Process.Signal(syscall.SIGTERM)
		return
	}

	_ = f.cmd.Process.Kill()
	<-f.exited
}

func (f *fabric8) send(command string) {
	f.Expect(fmt.Fprintln(f.input, command)).Error().NotTo(HaveOccurred())
}

// expect sends a command, and waits for its outcome, which is a regular expression.
func (f *fabric8) expect(command, outcome string) {
	f.send(command)
	f.Eventually(f.output).Should(gbytes.Say(command + ": "))
	f.Eventually(f.output).Should(gbytes.Say("^(" + outcome + ")\n"))
}

func (f *fabric8) requestsFor(name string) []history.Request {
	return slices.DeleteFunc(requestsOf(f.proxy), func(r history.Request) bool { return r.Name != name })
}

// Spark 3.5 has fabric8 6 over OkHttp, and Spark 4 has fabric8 7 over Vert.x.
func TestActionsAgainstFabric8(t *testing.T) {
	for _, version := range []string{"3.5.3", "4.1.2"} {
		t.Run(version, func(t *testing.T) {
			classPath := compileClient(t, version)

			t.Run("replies and watches", func(t *testing.T) {
				f := startFabric8(t, classPath)
				f.checkAnswers()
				f.checkLostWritesAndReplies()
				f.checkHold()
				f.checkFreezeAndExpiry()
				f.checkInformerListsAgain()
			})

			for action, applied := range map[apiproxy.Action]bool{
				apiproxy.KillBefore: false,
				apiproxy.KillAfter:  true,
				apiproxy.Sigterm:    false,
			} {
				t.Run(string(action), func(t *testing.T) {
					f := startFabric8(t, classPath)
					f.inject(apiproxy.Fault{Request: creates, Do: action})

					f.send("create x")
					f.Eventually(f.exited).Should(BeClosed())

					f.Expect(outcomesOf(f.proxy)).To(ConsistOf(HaveField("State", history.Fired)))
					f.Expect(f.output).NotTo(gbytes.Say("create x: ok"))
					f.Expect(f.exists("x")).To(Equal(applied))
				})
			}
		})
	}
}

func (f *fabric8) checkAnswers() {
	// fabric8 6 keeps only the code of a 403.
	for code, reason := range map[int]string{403: `\w+`, 404: "NotFound", 409: "Conflict", 422: "Invalid"} {
		f.inject(apiproxy.Fault{Request: creates, Do: apiproxy.Answer, Code: code})
		f.expect("create refused", fmt.Sprint(code, " ", reason))
	}

	for _, code := range []int{429, 500} {
		name := fmt.Sprint("retried-", code)
		f.inject(apiproxy.Fault{Request: creates, Do: apiproxy.Answer, Code: code})
		f.expect("create "+name, "ok")
		f.Expect(f.requestsFor(name)).To(HaveExactElements(HaveField("Answered", code), HaveField("Code", 201)))
	}
}

func (f *fabric8) checkLostWritesAndReplies() {
	f.inject(apiproxy.Fault{Request: creates, Do: apiproxy.FakeSuccess})
	f.expect("create lost", "ok")
	f.Expect(f.exists("lost")).To(BeFalse())

	// fabric8 6 sends the request again, and fabric8 7 does not.
	f.inject(apiproxy.Fault{Request: creates, Do: apiproxy.DropReply})
	f.expect("create kept", "409 AlreadyExists|no reply")
	f.Expect(f.exists("kept")).To(BeTrue())

	f.inject(apiproxy.Fault{Request: apiproxy.Match{Verb: "delete"}, Do: apiproxy.FakeSuccess})
	f.expect("delete kept", "ok")
	f.Expect(f.exists("kept")).To(BeTrue())
}

func (f *fabric8) checkHold() {
	hold := f.inject(apiproxy.Fault{Request: creates, Do: apiproxy.Hold})
	f.send("create held")
	f.Eventually(hold.Fired()).Should(BeClosed())
	f.Expect(f.exists("held")).To(BeFalse())

	hold.Release()
	f.Eventually(f.output).Should(gbytes.Say("create held: ok"))
}

func (f *fabric8) checkFreezeAndExpiry() {
	f.expect("watch watched", "ok")
	f.Expect(f.requestsFor("watched")).To(ConsistOf(And(HaveField("Code", 101), HaveField("Watching()", true))))

	frozen := f.inject(freeze)
	f.Expect(f.create(f.truth, "watched")).To(Succeed())
	f.Consistently(f.output).ShouldNot(gbytes.Say("ADDED"))

	frozen.Release()
	f.Eventually(f.output).Should(gbytes.Say("ADDED watched"))

	f.inject(expiry)
	f.Eventually(f.output).Should(gbytes.Say("closed, gone=true"))
}

func (f *fabric8) checkInformerListsAgain() {
	f.expect("inform informed", "ok")

	f.inject(expiry)

	list, watch := HaveField("Verb", "list"), HaveField("Verb", "watch")
	f.Eventually(f.requestsFor).WithArguments("informed").Should(HaveExactElements(list, watch, list, watch))
}
