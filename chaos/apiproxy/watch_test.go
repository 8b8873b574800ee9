//go:build !unit

package apiproxy_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
)

var (
	onlyX  = metav1.ListOptions{FieldSelector: "metadata.name=x"}
	expiry = apiproxy.Fault{Request: watches, Do: apiproxy.ExpireWatch}
	freeze = apiproxy.Fault{Request: watches, Do: apiproxy.FreezeWatch}

	addedX  = And(HaveField("Type", watch.Added), HaveField("Object.Name", "x"))
	expired = And(
		HaveField("Type", watch.Error),
		HaveField("Object.Code", int32(http.StatusGone)),
		HaveField("Object.Reason", metav1.StatusReasonExpired),
	)
)

// watchChunked watches the ConfigMap x as client-go does.
func (r *rig) watchChunked(config *rest.Config) <-chan watch.Event {
	w, err := r.configMaps(config).Watch(r.ctx, onlyX)
	r.Expect(err).NotTo(HaveOccurred())
	return w.ResultChan()
}

// watchWebSocket watches the ConfigMap x over a WebSocket. An unclean end shows as one more event.
func (r *rig) watchWebSocket(config *rest.Config) <-chan watch.Event {
	tlsConfig, err := rest.TLSConfigFor(config)
	r.Expect(err).NotTo(HaveOccurred())

	url := strings.Replace(config.Host, "https", "wss", 1) +
		"/api/v1/namespaces/" + r.namespace + "/configmaps?watch=true&fieldSelector=metadata.name%3Dx"
	socket, resp, err := (&websocket.Dialer{TLSClientConfig: tlsConfig}).Dial(url, http.Header{
		"Accept":        {config.ContentType},
		"Authorization": {"Bearer " + config.BearerToken},
		"Origin":        {config.Host},
	})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(resp.Body.Close()).To(Succeed())

	events := make(chan watch.Event, 9)
	go func() {
		defer close(events)
		defer socket.Close()

		for {
			event, err := readWebSocketEvent(socket, config.ContentType)
			if websocket.IsCloseError(err, websocket.CloseNormalClosure) {
				return
			}
			if err != nil {
				events <- watch.Event{Type: watch.EventType(err.Error())}
				return
			}
			events <- event
		}
	}()
	return events
}

func readWebSocketEvent(socket *websocket.Conn, contentType string) (watch.Event, error) {
	_, message, err := socket.ReadMessage()
	if err != nil {
		return watch.Event{}, err
	}

	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), contentType)
	var event metav1.WatchEvent
	if _, _, err := info.StreamSerializer.Decode(message, nil, &event); err != nil {
		return watch.Event{}, err
	}

	object, err := runtime.Decode(info.Serializer, event.Object.Raw)
	return watch.Event{Type: watch.EventType(event.Type), Object: object}, err
}

// inEachFormat runs a test for each transport and encoding, with a function that opens a watch in it.
func inEachFormat(t *testing.T, test func(r *rig, open func() <-chan watch.Event)) {
	transports := map[string]func(*rig, *rest.Config) <-chan watch.Event{
		"chunked":   (*rig).watchChunked,
		"websocket": (*rig).watchWebSocket,
	}

	for transport, open := range transports {
		for encoding, contentType := range encodings {
			t.Run(transport+"/"+encoding, func(t *testing.T) {
				r := newRig(t)
				test(r, func() <-chan watch.Event { return open(r, r.speaking(contentType)) })
			})
		}
	}
}

func (r *rig) expectExpiry(events <-chan watch.Event) {
	r.Expect(<-events).To(expired)

	extra, open := <-events
	r.Expect(open).To(BeFalse(), "the stream went on with %v", extra)
}

func TestExpiryEndsAnOpenWatchWithAnErrorEvent(t *testing.T) {
	inEachFormat(t, func(r *rig, open func() <-chan watch.Event) {
		events := open()
		large := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "x"},
			Data:       map[string]string{"text": strings.Repeat("line\n", 100_000)},
		}
		r.Expect(r.truth.Create(r.ctx, large, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
		r.Eventually(events).Should(Receive(addedX))
		r.Expect(requestsOf(r.proxy)).To(ConsistOf(HaveField("Watching()", true)))

		r.Expect(r.inject(expiry).Fired()).To(BeClosed())
		r.expectExpiry(events)

		r.Expect(<-open()).To(addedX, "a fault fires once")
	})
}

func TestANewWatchGetsIts410InsideTheStream(t *testing.T) {
	inEachFormat(t, func(r *rig, open func() <-chan watch.Event) {
		for _, fault := range []apiproxy.Fault{expiry, {Request: watches, Do: apiproxy.Answer, Code: 410}} {
			in := r.inject(fault)
			r.Expect(in.Fired()).NotTo(BeClosed())

			r.expectExpiry(open())
			r.Expect(in.Fired()).To(BeClosed())
		}
	})
}

func TestFreezeKeepsEventsUntilRelease(t *testing.T) {
	inEachFormat(t, func(r *rig, open func() <-chan watch.Event) {
		frozen := open()
		in := r.inject(freeze)
		r.Expect(in.Fired()).To(BeClosed())
		later := open()
		othersWatch := r.watchChunked(r.proxy.Add(apiproxy.Actor{Name: "b"}))

		r.Expect(r.create(r.truth, "x")).To(Succeed())
		r.Eventually(othersWatch).Should(Receive(addedX))
		r.Consistently(frozen).ShouldNot(Receive())
		r.Expect(later).NotTo(Receive())

		in.Release()
		r.Eventually(frozen).Should(Receive(addedX))
		r.Eventually(later).Should(Receive(addedX))
	})
}

func TestAFrozenWatchThatExpiresLosesItsEvents(t *testing.T) {
	r := newRig(t)
	r.inject(freeze)
	events := r.watchChunked(r.config)
	r.Expect(r.create(r.truth, "x")).To(Succeed())

	r.inject(expiry)
	r.expectExpiry(events)
}

func TestAWatchThatTheServerRefusesDoesNotCount(t *testing.T) {
	for _, fault := range []apiproxy.Fault{expiry, freeze} {
		r := newRig(t)
		in := r.inject(fault)

		_, err := r.actor.Watch(r.ctx, metav1.ListOptions{FieldSelector: "unknown=field"})
		r.Expect(err).To(MatchError(apierrors.IsBadRequest, "400"))
		r.Expect(in.Fired()).NotTo(BeClosed())

		r.watchChunked(r.config)
		r.Expect(in.Fired()).To(BeClosed())
	}
}
