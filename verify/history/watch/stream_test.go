package watch

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/sparkgap/sparkgap/verify/history"
)

// flakyServer serves one resource, and goes down when a test says so.
type flakyServer struct {
	dynamic.ResourceInterface

	mu           sync.Mutex
	items        []unstructured.Unstructured
	watch        *apiwatch.RaceFreeFakeWatcher
	refusesUntil time.Time
}

func (s *flakyServer) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	list := &unstructured.UnstructuredList{Items: s.items}
	list.SetResourceVersion("9")
	return list, nil
}

func (s *flakyServer) Watch(ctx context.Context, _ metav1.ListOptions) (apiwatch.Interface, error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if time.Now().Before(s.refusesUntil) {
		return nil, errors.New("refused")
	}

	s.watch = apiwatch.NewRaceFreeFake()
	context.AfterFunc(ctx, s.watch.Stop)
	return s.watch, nil
}

// endWatch ends the watch and refuses new ones for a while.
func (s *flakyServer) endWatch(outage time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.refusesUntil = time.Now().Add(outage)
	s.watch.Stop()
}

// expireWatch ends the watch with an error, and has the next list show these objects.
func (s *flakyServer) expireWatch(items ...unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.items = items
	s.watch.Error(&metav1.Status{Code: 410})
}

func pod(name, version string) unstructured.Unstructured {
	var object unstructured.Unstructured
	object.SetKind("Pod")
	object.SetName(name)
	object.SetUID(types.UID(name))
	object.SetResourceVersion(version)
	return object
}

// entriesAfter follows a stream on a fake clock. It disturbs the server at one second, syncs at three, and returns the
// entries since the disturbance.
func entriesAfter(t *testing.T, disturb func(*flakyServer), existing ...unstructured.Unstructured) []history.Entry {
	var entries []history.Entry
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		server := &flakyServer{items: existing}
		recorder := history.NewRecorder(io.Discard, history.Header{})
		s := &stream{
			client:   server,
			recorder: recorder,
			foreign:  &sync.Map{},
			gaps:     newGapTracker(recorder, "pods"),
			last:     map[types.UID]change{},
		}

		version, err := s.start(t.Context(), false)
		g.Expect(err).NotTo(HaveOccurred())
		go s.follow(t.Context(), version)

		time.Sleep(time.Second)
		disturb(server)
		time.Sleep(2 * time.Second)
		g.Expect(s.sync(t.Context())).To(Succeed())

		h, _ := recorder.Snapshot()
		entries = h.Entries[len(existing):]
	})
	return entries
}

func gapSince(since time.Duration) OmegaMatcher {
	return HaveField("Gap", &history.Gap{Since: since, Resource: "pods"})
}

func TestAWatchThatIsSoonBackAndMissedNothingLeavesNoGap(t *testing.T) {
	g := NewWithT(t)
	same := pod("same", "1")

	g.Expect(entriesAfter(t, func(s *flakyServer) { s.endWatch(200 * time.Millisecond) })).To(BeEmpty())
	g.Expect(entriesAfter(t, func(s *flakyServer) { s.expireWatch(same) }, same)).To(BeEmpty())
}

func TestAWatchThatIsDownForLongLeavesAGap(t *testing.T) {
	g := NewWithT(t)

	g.Expect(entriesAfter(t, func(s *flakyServer) { s.endWatch(minGap) })).To(ConsistOf(
		And(gapSince(time.Second), HaveField("At", BeNumerically("<", 2*time.Second)))))
	g.Expect(entriesAfter(t, func(s *flakyServer) { s.endWatch(time.Hour) })).To(ConsistOf(
		And(gapSince(time.Second), HaveField("At", 3*time.Second))), "a sync records an outage that still lasts")
}

func TestMissedChangesFollowAGapFromWhenTheWatchWasLastHeard(t *testing.T) {
	entries := entriesAfter(t,
		func(s *flakyServer) { s.expireWatch(pod("same", "1"), pod("changed", "5"), pod("new", "6")) },
		pod("same", "1"), pod("changed", "2"), pod("gone", "3"))

	NewWithT(t).Expect(entries).To(HaveExactElements(
		gapSince(0),
		HaveField("Object.Name", "changed"),
		HaveField("Object.Name", "new"),
		And(HaveField("Object.Name", "gone"), HaveField("Object.Deleted", true)),
	))
}
