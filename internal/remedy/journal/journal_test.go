package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// outside is all that a journal touches: its audit, the cluster's Events, and the object that it writes to. It keeps
// what happened to them in order.
type outside struct {
	corev1client.EventInterface
	auditErr, syncErr, writeErr error

	mu       sync.Mutex
	audit    bytes.Buffer
	happened []string
}

func (o *outside) note(what string) {
	o.mu.Lock()
	defer o.mu.Unlock()

	o.happened = append(o.happened, what)
}

func (o *outside) Write(line []byte) (int, error) {
	if o.auditErr != nil {
		return 0, o.auditErr
	}

	var record Record
	if err := json.Unmarshal(line, &record); err != nil {
		return 0, err
	}

	o.note(string(record.Step))
	return o.audit.Write(line) // With no lock: the journal must not overlap its writes.
}

func (o *outside) Sync() error {
	o.note("sync")
	return o.syncErr
}

func (o *outside) Events(string) corev1client.EventInterface { return o }

func (o *outside) Create(_ context.Context, event *corev1.Event, _ metav1.CreateOptions) (*corev1.Event, error) {
	o.note("event")
	return event, nil
}

func (o *outside) plan(version string) Plan {
	write := func(context.Context) error {
		o.note("write")
		return o.writeErr
	}
	return Plan{Action: "delete", ResourceVersion: version, Delayed: true, Write: write}
}

func (o *outside) journal(t *testing.T, options Options) *Journal {
	options.Audit = o

	j, err := New("reaper", o, options, "wedged")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return j
}

func open(j *Journal, name string) (*Case, control.Key) {
	subject := Subject{Namespace: "etl", Name: name, UID: types.UID(name)}
	return j.Open(subject, "wedged", time.Now()), control.Key{Namespace: "etl", Name: name}
}

func TestNothingIsWrittenBeforeItsIntentIsOnDisk(t *testing.T) {
	full := errors.New("the disk is full")
	everything := []string{"intent", "sync", "write", "acted", "event"}

	for name, test := range map[string]struct {
		outside *outside
		apply   bool
		want    []string
		err     error
	}{
		"an action":          {&outside{}, true, everything, nil},
		"a dry run":          {&outside{}, false, []string{"would-act"}, nil},
		"a failed audit":     {&outside{auditErr: full}, true, nil, full},
		"a failed sync":      {&outside{syncErr: full}, true, []string{"intent", "sync"}, full},
		"an audit on a pipe": {&outside{syncErr: syscall.EINVAL}, true, everything, nil},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			j := test.outside.journal(t, Options{Apply: test.apply})
			c, _ := open(j, "etl")

			err := j.Act(t.Context(), c, test.outside.plan("1"))

			g.Expect(errors.Is(err, test.err)).To(BeTrue(), "got %v", err)
			g.Expect(test.outside.happened).To(Equal(test.want))
			g.Expect(c.Done()).To(Equal(test.err == nil))
		})
	}
}

func TestARefusedWriteIsAuditedOnceForEachVersion(t *testing.T) {
	g, o := NewWithT(t), &outside{writeErr: errors.New("refused")}
	j := o.journal(t, Options{Apply: true})
	c, _ := open(j, "etl")

	for _, version := range []string{"1", "1", "2"} {
		g.Expect(j.Act(t.Context(), c, o.plan(version))).To(MatchError(o.writeErr))
	}

	g.Expect(o.happened).To(Equal([]string{
		"intent", "sync", "write", "write-failed",
		"write",
		"intent", "sync", "write", "write-failed",
	}))
	g.Expect(c.Pending()).To(BeEmpty())
}

func TestACaseEndsInTheAuditOnlyIfItBeganThere(t *testing.T) {
	g, o := NewWithT(t), &outside{}
	j := o.journal(t, Options{})

	_, unconfirmed := open(j, "unconfirmed")
	g.Expect(j.Close(unconfirmed, Closed, "")).To(Succeed())
	g.Expect(o.happened).To(BeEmpty())

	c, key := open(j, "confirmed")
	g.Expect(j.Act(t.Context(), c, o.plan("1"))).To(Succeed())

	o.auditErr = errors.New("the disk is full")
	g.Expect(j.Close(key, Recovered, "")).To(MatchError(o.auditErr))
	g.Expect(j.Find(key)).To(BeIdenticalTo(c), "it stays open until its end is recorded")

	o.auditErr = nil
	g.Expect(j.Close(key, Recovered, "")).To(Succeed())
	g.Expect(j.Find(key)).To(BeNil())
	g.Expect(o.happened).To(Equal([]string{"would-act", "recovered"}))
}

func TestACaseKeepsItsPlaceInTheRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		j := (&outside{}).journal(t, Options{Limiter: rate.NewLimiter(1, 1)})
		first, _ := open(j, "first")
		second, key := open(j, "second")
		third, _ := open(j, "third")

		g.Expect(j.Admit(first)).To(BeZero())
		g.Expect(j.Admit(second)).To(Equal(time.Second))
		g.Expect(j.Admit(third)).To(Equal(2 * time.Second))
		g.Expect(j.Admit(second)).To(Equal(time.Second))
		g.Expect(j.Throttled(key)).To(BeTrue())

		time.Sleep(time.Second) // on the test's own clock
		g.Expect(j.Admit(third)).To(Equal(time.Second))
		g.Expect(j.Admit(second)).To(BeZero())
		g.Expect(j.Throttled(key)).To(BeFalse())
	})
}

func TestWorkersAndScrapesMayOverlap(t *testing.T) {
	const cases = 50
	g, o := NewWithT(t), &outside{}
	j := o.journal(t, Options{Apply: true})

	registry := prometheus.NewPedanticRegistry()
	g.Expect(registry.Register(j.metrics)).To(Succeed())

	var workers sync.WaitGroup
	errs := make([]error, 2*cases)
	for i := range cases {
		workers.Go(func() {
			c, key := open(j, fmt.Sprint("etl", i))
			j.LeftAlone(t.Context(), c.UID, "not yet")

			errs[i] = j.Act(t.Context(), c, o.plan("1"))
			if errs[i] == nil && i%2 == 0 {
				errs[i] = j.Close(key, Cleared, "")
			}
		})
		workers.Go(func() { _, errs[cases+i] = registry.Gather() })
	}
	workers.Wait()

	g.Expect(errors.Join(errs...)).To(Succeed())
	g.Expect(j.backlog().pending).To(Equal(cases / 2))

	var tally Tally
	g.Expect(tally.Read(&o.audit)).To(Succeed())
	g.Expect(tally.Summary().Rows).To(ConsistOf(Row{
		Remedy: "reaper", Cause: "wedged", Action: "delete",
		Candidates: cases, Acted: cases, Cleared: cases / 2, Open: cases / 2,
	}))
}

// slowDisk is an audit that takes a while to sync.
type slowDisk struct{ *outside }

func (slowDisk) Sync() error {
	time.Sleep(6 * time.Second) // on the test's own clock
	return nil
}

func TestNothingIsWrittenOnEvidenceThatAgedInTheAudit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, o := NewWithT(t), &outside{}
		j, err := New("reaper", o, Options{Apply: true, Audit: slowDisk{o}}, "wedged")
		g.Expect(err).NotTo(HaveOccurred())
		c, _ := open(j, "etl")

		err = j.Act(t.Context(), c, o.plan("1"))
		g.Expect(o.happened).To(Equal([]string{"intent"}))
		g.Expect(control.Overtaken(err)).To(BeTrue(), "the caller must read again")

		g.Expect(j.Act(t.Context(), c, o.plan("1"))).To(Succeed())
		g.Expect(o.happened).To(Equal([]string{"intent", "write", "acted", "event"}))
	})
}
