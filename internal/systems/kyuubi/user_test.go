package kyuubi

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/verify/history"
)

// exchange is a request that the server expects, and its reply.
type exchange struct {
	request string
	code    int
	reply   string
}

const (
	getBatch    = "GET /api/v1/batches/b1"
	postBatch   = "POST /api/v1/batches"
	deleteBatch = "DELETE /api/v1/batches/b1"
	listPending = "GET /api/v1/batches?batchState=PENDING"
)

var (
	serving      = exchange{"GET /api/v1/ping", http.StatusOK, "pong"}
	noSuchBatch  = exchange{getBatch, http.StatusNotFound, "Invalid batchId"}
	accepted     = exchange{postBatch, http.StatusOK, `{"state": "PENDING"}`}
	storedAsLate = exchange{listPending, http.StatusOK, `{"batches": [{"id": "b1"}]}`}
	stored       = exchange{listPending, http.StatusOK, `{"batches": []}`}
)

func says(state string) exchange {
	return exchange{getBatch, http.StatusOK, fmt.Sprintf(`{"state": %q, "appState": "RUNNING"}`, state)}
}

// conversation is a user, and all that it has recorded.
type conversation struct {
	user
	owners []history.Owner
}

func newConversation(cancelAt string) *conversation {
	c := &conversation{user: user{id: "b1", cancelAt: cancelAt}}
	c.record = func(owner history.Owner) { c.owners = append(c.owners, owner) }

	return c
}

// serve runs the user against a server that expects exactly these requests, and that dies at the next.
func (c *conversation) serve(t *testing.T, script ...exchange) error {
	ctx, die := context.WithCancel(t.Context())
	defer die()

	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if len(script) == 0 {
			die()
			panic(http.ErrAbortHandler)
		}

		next := script[0]
		script = script[1:]
		if got := r.Method + " " + r.URL.String(); got != next.request {
			t.Errorf("got %s, want %s", got, next.request)
		}

		w.WriteHeader(next.code)
		_, _ = w.Write([]byte(next.reply))
	}))
	defer server.Close()

	c.client = newClient(server.URL)
	return c.run(ctx)
}

func (c *conversation) states() []string {
	var states []string
	for _, owner := range c.owners {
		states = append(states, owner.State)
	}

	return states
}

func TestABatchIsSubmittedOnceAndFollowedAcrossARestart(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	c := newConversation("")
	starting := exchange{serving.request, http.StatusNotFound, ""}

	g.Expect(c.serve(t, starting, serving, noSuchBatch, accepted, says("RUNNING"), stored, says("RUNNING"))).To(Succeed())
	g.Expect(c.serve(t, serving, says("RUNNING"), stored, says("FINISHED"))).To(Succeed())

	g.Expect(c.states()).To(HaveExactElements("PENDING", "RUNNING", "RUNNING", "FINISHED"))
	g.Expect(c.owners[3]).To(Equal(history.Owner{
		Job: "b1", State: "FINISHED", Phase: history.Succeeded, Message: "the application is RUNNING",
	}))
}

func TestRunningIsNotRecordedBeforeItIsStored(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	c := newConversation("")

	g.Expect(c.serve(t, serving, noSuchBatch, accepted, says("RUNNING"), storedAsLate)).To(Succeed())

	g.Expect(c.states()).To(HaveExactElements("PENDING"))
}

func TestABatchThatTheServerLosesIsUnknownAndNotSubmittedAgain(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	c := newConversation("")

	g.Expect(c.serve(t, serving, noSuchBatch, accepted, noSuchBatch, noSuchBatch)).To(Succeed())

	g.Expect(c.owners).To(HaveExactElements(HaveField("Phase", history.Waiting), HaveField("Phase", history.Unknown)))
}

func TestARefusedBatchBreaksTheExperiment(t *testing.T) {
	t.Parallel()
	refused := exchange{postBatch, http.StatusInternalServerError, "classname is a required parameter"}

	err := newConversation("").serve(t, serving, noSuchBatch, refused)

	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("with 500: classname is a required parameter")))
}

func TestACancelThatFailsInTheServerIsRecordedAsRefused(t *testing.T) {
	t.Parallel()
	g, c := NewWithT(t), newConversation("PENDING")
	failure := exchange{deleteBatch, http.StatusInternalServerError, "cannot list pods"}

	g.Expect(c.serve(t, serving, noSuchBatch, accepted, failure, says("PENDING"))).To(Succeed())

	g.Expect(c.owners[1].Message).To(And(HavePrefix("the cancel was refused"), HaveSuffix("cannot list pods")))
}

func TestACancelIsSentOnceAndItsReplyRecorded(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)

	late := newConversation("ERROR")
	refusal := exchange{deleteBatch, http.StatusOK, `{"success": false, "msg": "already terminal"}`}
	g.Expect(late.serve(t, serving, says("ERROR"), refusal, says("ERROR"), says("ERROR"), says("ERROR"))).To(Succeed())
	g.Expect(late.states()).To(HaveExactElements("ERROR", "ERROR"))
	g.Expect(late.owners[1].Message).To(Equal("the cancel was refused: already terminal"))

	early := newConversation("PENDING")
	consent := exchange{deleteBatch, http.StatusOK, `{"success": true, "msg": "deleted"}`}
	g.Expect(early.serve(t, serving, noSuchBatch, accepted, consent, says("CANCELED"), says("CANCELED"))).To(Succeed())
	g.Expect(early.owners).To(HaveExactElements(HaveField("Phase", history.Waiting), HaveField("Phase", history.Cancelled)))
}
