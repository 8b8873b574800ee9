package apiproxy_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/verify/history"
)

const configMapsPath = "/api/v1/namespaces/n/configmaps"

// scripted is a proxy in front of a handler, for what does not depend on how a real API server answers.
type scripted struct {
	*WithT
	ctx   context.Context
	proxy *apiproxy.Proxy
}

func newScripted(t *testing.T, opts apiproxy.Options, server http.HandlerFunc) *scripted {
	upstream := httptest.NewServer(server)
	t.Cleanup(upstream.Close)

	g := newWithT(t)
	proxy, err := apiproxy.Start(&rest.Config{Host: upstream.URL}, opts)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = proxy.Close() })

	return &scripted{WithT: g, ctx: t.Context(), proxy: proxy}
}

func accept(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) }

func (s *scripted) inject(f apiproxy.Fault) *apiproxy.Injection {
	f.Name, f.Request.Actor = "f", "a"
	in, err := s.proxy.Inject(f)
	s.Expect(err).NotTo(HaveOccurred())
	return in
}

func (s *scripted) send(config *rest.Config, method, path, body string) (*http.Response, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}

	request, err := http.NewRequestWithContext(s.ctx, method, config.Host+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	return client.Do(request)
}

// post returns the status code of the reply, or 0 if there was none.
func (s *scripted) post(config *rest.Config, path, body string) int {
	resp, err := s.send(config, http.MethodPost, path, body)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func (s *scripted) create(config *rest.Config) int {
	return s.post(config, configMapsPath, `{"metadata": {"name": "x"}}`)
}

// expiredContext makes Drain say at once whether it has anything to wait for.
func expiredContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestASignalReachesTheInstanceThatSentTheRequest(t *testing.T) {
	for target, want := range map[string]string{"": "a.2", "a": "a.2", "b": "b."} {
		s := newScripted(t, apiproxy.Options{}, accept)
		signalled := make(chan string, 1)
		add := func(name string) *rest.Config {
			return s.proxy.Add(apiproxy.Actor{Name: name, Find: func(instance string) (func(apiproxy.Signal), error) {
				return func(apiproxy.Signal) { signalled <- name + "." + instance }, nil
			}})
		}
		config := add("a")
		add("b")
		in := s.inject(apiproxy.Fault{Request: creates, Do: apiproxy.KillBefore, Target: target})

		config.BearerToken += ".2"
		s.Expect(s.create(config)).To(BeZero())

		s.Expect(signalled).To(Receive(Equal(want)))
		s.Expect(in.Fired()).To(BeClosed())
		s.Expect(requestsOf(s.proxy)).To(ConsistOf(HaveField("Actor", "a")))
	}
}

func TestASignalThatFindsNoProcessHasMissed(t *testing.T) {
	for _, action := range []apiproxy.Action{apiproxy.KillBefore, apiproxy.KillAfter, apiproxy.Sigterm} {
		s := newScripted(t, apiproxy.Options{}, accept)
		config := s.proxy.Add(apiproxy.Actor{Name: "a", Find: func(string) (func(apiproxy.Signal), error) {
			return nil, errors.New("it has exited")
		}})
		in := s.inject(apiproxy.Fault{Request: creates, Do: action, Sticky: true})

		s.Expect(s.create(config)).To(Equal(http.StatusCreated))
		s.Expect(s.create(config)).To(Equal(http.StatusCreated))

		s.Expect(in.Fired()).NotTo(BeClosed())
		s.Expect(outcomesOf(s.proxy)).To(haveOnlyMissed("it has exited"))
		s.Expect(requestsOf(s.proxy)).To(HaveEach(HaveField("Fault", "")))
	}
}

func TestAFaultOnAReplyMissesIfThereIsNone(t *testing.T) {
	for _, action := range []apiproxy.Action{apiproxy.KillAfter, apiproxy.DropReply, apiproxy.FakeSuccess} {
		s := newScripted(t, apiproxy.Options{}, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		config := s.proxy.Add(apiproxy.Actor{Name: "a", Signal: func(apiproxy.Signal) {}})
		s.inject(apiproxy.Fault{Request: creates, Do: action})

		s.Expect(s.create(config)).To(Equal(http.StatusBadGateway))
		s.Expect(outcomesOf(s.proxy)).To(haveOnlyMissed("gave no answer"))
	}
}

func TestAWithheldReplyFailsOnlyOnRelease(t *testing.T) {
	s := newScripted(t, apiproxy.Options{}, accept)
	config := s.proxy.Add(apiproxy.Actor{Name: "a"})
	in := s.inject(apiproxy.Fault{Request: creates, Do: apiproxy.WithholdReply})

	code := make(chan int, 1)
	go func() { code <- s.create(config) }()
	<-in.Fired()

	s.Expect(s.proxy.Drain(t.Context())).To(Succeed())
	s.Expect(s.proxy.History().Entries).To(ContainElement(HaveField("Request",
		And(Not(BeNil()), HaveField("Code", http.StatusCreated)))))
	s.Expect(s.create(config)).To(Equal(http.StatusCreated), "a later request overtakes it")
	s.Expect(code).NotTo(Receive())

	in.Release()
	s.Expect(<-code).To(BeZero())
}

func TestFakeSuccessMissesOnATunnelWhichHasNoDryRun(t *testing.T) {
	s := newScripted(t, apiproxy.Options{}, accept)
	config := s.proxy.Add(apiproxy.Actor{Name: "a"})
	s.inject(apiproxy.Fault{Do: apiproxy.FakeSuccess})

	s.Expect(s.post(config, "/api/v1/namespaces/n/pods/p/exec", "")).To(Equal(http.StatusCreated))
	s.Expect(outcomesOf(s.proxy)).To(haveOnlyMissed("stores nothing"))
}

func TestARefusedPodIsNotAdapted(t *testing.T) {
	adapted := make(chan string, 2)
	s := newScripted(t, apiproxy.Options{Namespace: "n", AdaptPod: func(pod *corev1.Pod) error {
		adapted <- pod.Name
		return nil
	}}, accept)
	config := s.proxy.Add(apiproxy.Actor{Name: "a"})
	const pod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}`

	s.Expect(s.post(config, "/api/v1/namespaces/other/pods", pod)).To(Equal(http.StatusForbidden))
	s.Expect(adapted).To(BeEmpty())

	s.Expect(s.post(config, "/api/v1/namespaces/n/pods", pod)).To(Equal(http.StatusCreated))
	s.Expect(adapted).To(Receive(Equal("p")))
}

func TestDrainWaitsForAHeldRequestOnlyOnceItIsReleased(t *testing.T) {
	reply := make(chan struct{})
	s := newScripted(t, apiproxy.Options{}, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-reply:
		case <-t.Context().Done():
		}
		accept(w, r)
	})
	config := s.proxy.Add(apiproxy.Actor{Name: "a"})
	in := s.inject(apiproxy.Fault{Request: creates, Do: apiproxy.Hold})

	go s.create(config)
	s.Eventually(in.Fired()).Should(BeClosed())
	s.Expect(s.proxy.Drain(s.ctx)).To(Succeed())
	s.Expect(requestsOf(s.proxy)).To(BeEmpty())

	in.Release()
	s.Expect(s.proxy.Drain(expiredContext())).To(MatchError(context.Canceled))

	close(reply)
	s.Expect(s.proxy.Drain(s.ctx)).To(Succeed())
	s.Expect(requestsOf(s.proxy)).To(ConsistOf(HaveField("Code", http.StatusCreated)))
}

// streaming opens a watch on a server that sends the text and then keeps the stream open.
func streaming(t *testing.T, contentType, text string) (*scripted, io.ReadCloser) {
	s := newScripted(t, apiproxy.Options{}, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, text)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})

	resp, err := s.send(s.proxy.Add(apiproxy.Actor{Name: "a"}), http.MethodGet, configMapsPath+"?watch=true", "")
	s.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = resp.Body.Close() })
	return s, resp.Body
}

func TestAnExpiryNeverCutsAnEvent(t *testing.T) {
	const whole, half = `{"type": "ADDED"}` + "\n", `{"type": "MODI`
	s, stream := streaming(t, "application/json", whole+half)
	s.Expect(io.ReadFull(stream, make([]byte, len(whole)))).To(Equal(len(whole)))
	s.Expect(s.proxy.Drain(expiredContext())).To(Succeed(), "a watch is not waited for")

	s.inject(apiproxy.Fault{Request: watches, Do: apiproxy.ExpireWatch})

	s.Expect(io.ReadAll(stream)).To(MatchJSON(`{"type": "ERROR", "object": {
		"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure", "reason": "Expired", "code": 410,
		"message": "too old resource version (sparkgap fault f)"}}`))
}

func TestAnExpiryMissesInAnEncodingThatItCannotWrite(t *testing.T) {
	s, stream := streaming(t, "application/cbor-seq", "abc")

	s.inject(apiproxy.Fault{Request: watches, Do: apiproxy.ExpireWatch})

	s.Expect(outcomesOf(s.proxy)).To(haveOnlyMissed("application/cbor-seq"))
	s.Expect(io.ReadAll(io.LimitReader(stream, 3))).To(BeEquivalentTo("abc"))
}

func TestAnOwnerPublishesOnlyPhasesThatCanBeJudged(t *testing.T) {
	s := newScripted(t, apiproxy.Options{}, accept)
	config := s.proxy.Add(apiproxy.Actor{Name: "server"})
	post := func(body string) ([]byte, error) {
		resp, err := s.send(config, http.MethodPost, "/sparkgap/owner", body)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		return io.ReadAll(resp.Body)
	}

	s.Expect(post(`{"job": "j", "phase": "RUNNING"}`)).To(ContainSubstring(`did you mean \"running\"`))
	s.Expect(post(`{"job": "j", "state": "RUNNING"}`)).To(ContainSubstring("valid: waiting"))
	s.Expect(post(`{"state": "RUNNING", "phase": "running"}`)).To(ContainSubstring("post JSON such as"))

	s.Expect(post(`{"job": "j", "state": "RUNNING", "phase": "running"}`)).To(BeEmpty())
	s.Expect(post(`{"job": "j", "state": "LOST", "phase": "unknown"}`)).To(BeEmpty())
	s.Expect(post(`{"job": "j", "state": "CANCELED", "phase": "cancelled"}`)).To(BeEmpty())

	s.Expect(s.proxy.History().Entries).To(HaveExactElements(
		HaveField("Owner", &history.Owner{Actor: "server", Job: "j", State: "RUNNING", Phase: history.Running}),
		HaveField("Owner.Phase", history.Unknown),
		HaveField("Owner.Phase", history.Cancelled),
	))
}

func TestValidateReportsEverything(t *testing.T) {
	err := apiproxy.Fault{
		Do:      "kill-befor",
		Code:    500,
		Request: apiproxy.Match{Verb: "craete", Resource: "Pod", Name: "["},
	}.Validate()

	for _, want := range []string{
		`did you mean "kill-before"`,
		`did you mean "create"`,
		"lower-case plural",
		"not a valid pattern",
		"code goes only with",
	} {
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
