package reaper

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/keymutex"
)

// eventServer has one event for each of its pods, and counts its lists.
type eventServer struct {
	corev1client.EventInterface
	pods  []types.UID
	lists int
}

func (s *eventServer) Events(string) corev1client.EventInterface { return s }

func (s *eventServer) List(context.Context, metav1.ListOptions) (*corev1.EventList, error) {
	s.lists++

	var list corev1.EventList
	for _, pod := range s.pods {
		list.Items = append(list.Items, corev1.Event{InvolvedObject: corev1.ObjectReference{UID: pod}})
	}
	return &list, nil
}

func (s *eventServer) reader(suspects ...types.UID) *eventReader {
	return &eventReader{
		client:   s,
		suspects: func(string) []types.UID { return suspects },
		maxAge:   time.Second,
		listing:  keymutex.NewHashed(1),
		fetched:  cache.NewExpiring(),
	}
}

func TestABurstSharesOneListOfEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, server := NewWithT(t), &eventServer{}
		for i := range 100 {
			server.pods = append(server.pods, types.UID(fmt.Sprint(i)))
		}
		reader := server.reader(server.pods...)

		var workers sync.WaitGroup
		events := make([][]corev1.Event, len(server.pods))
		for i, pod := range server.pods {
			workers.Go(func() { events[i], _ = reader.read(t.Context(), "etl", pod) })
		}
		workers.Wait()

		g.Expect(server.lists).To(Equal(1))
		for i, pod := range server.pods {
			g.Expect(events[i]).To(ConsistOf(HaveField("InvolvedObject.UID", pod)))
		}
	})
}

func TestAListServesOnlyItsSuspectsOnceAndForAWhile(t *testing.T) {
	for name, test := range map[string]struct {
		after time.Duration
		pods  []types.UID
		lists int
	}{
		"another suspect":           {0, []types.UID{"b"}, 1},
		"too late":                  {2 * time.Second, []types.UID{"b"}, 2},
		"a second try":              {0, []types.UID{"b", "b"}, 2},
		"a pod that was no suspect": {0, []types.UID{"c"}, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, server := NewWithT(t), &eventServer{pods: []types.UID{"a", "b", "c"}}
			reader := server.reader("a", "b")
			g.Expect(reader.read(t.Context(), "etl", "a")).To(HaveLen(1))

			time.Sleep(test.after) // on the test's own clock
			for _, pod := range test.pods {
				g.Expect(reader.read(t.Context(), "etl", pod)).To(HaveLen(1), name)
			}

			g.Expect(server.lists).To(Equal(test.lists), name)
		})
	}
}
