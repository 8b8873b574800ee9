package apiproxy_test

import (
	"fmt"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/verify/history"
)

func TestChangesSelectWritesByTheirEffect(t *testing.T) {
	write := func(code int, fields ...history.FieldChange) history.Request {
		return history.Request{Verb: "update", Resource: "pods", Code: code, Change: &history.Change{Fields: fields}}
	}
	starts := history.FieldChange{Path: "status.phase", From: "Pending", To: "Running"}
	requests := map[string]history.Request{
		"starts":  write(200, starts),
		"first":   write(200, history.FieldChange{Path: "status.phase", To: "Pending"}),
		"nearby":  write(200, history.FieldChange{Path: "status.phases", From: "Pending", To: "Running"}),
		"no-op":   write(200),
		"refused": write(409, starts),
		"creates": {Verb: "create", Resource: "pods", Code: 201},
	}

	for _, test := range []struct {
		changes apiproxy.Changes
		words   string
		want    []string
	}{
		{apiproxy.Changes{}, "that changes something", []string{"starts", "first", "nearby", "creates"}},
		{apiproxy.Changes{Field: "status"}, "that changes status", []string{"starts", "first", "nearby"}},
		{apiproxy.Changes{Field: "status.phase"}, "that changes status.phase", []string{"starts", "first"}},
		{apiproxy.Changes{Field: "status.phase", To: new("Running")}, "that takes status.phase to Running", []string{"starts"}},
		{apiproxy.Changes{Field: "status.phase", From: new("")}, "that takes status.phase from nothing", []string{"first"}},
	} {
		match := apiproxy.Match{Verb: "write", Changes: &test.changes}

		var matched []string
		for name, request := range requests {
			if match.Matches(request) {
				matched = append(matched, name)
			}
		}

		g := NewWithT(t)
		g.Expect(match.Validate()).To(Succeed())
		g.Expect(match.String()).To(Equal("write " + test.words))
		g.Expect(matched).To(ConsistOf(test.want), test.words)
	}
}

func TestChangesThatCouldNeverMatchAreRefused(t *testing.T) {
	for cure, match := range map[string]apiproxy.Match{
		"match a write":      {Verb: "watch", Changes: &apiproxy.Changes{}},
		"need a field":       {Changes: &apiproxy.Changes{To: new("Running")}},
		"use the verb write": {Verb: "create", Changes: &apiproxy.Changes{Field: "spec"}},
		"is not a path":      {Changes: &apiproxy.Changes{Field: ".status.phase"}},
		"which is no change": {Changes: &apiproxy.Changes{Field: "status.phase", From: new("a"), To: new("a")}},
	} {
		NewWithT(t).Expect(match.Validate()).To(MatchError(ContainSubstring(cure)))
	}
}

func TestAFaultMissesAWriteThatBeliesItsDryRun(t *testing.T) {
	s := newScripted(t, apiproxy.Options{}, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
			fmt.Fprint(w, `{"data": {"state": "a"}}`)
		case r.URL.Query().Has("dryRun"):
			fmt.Fprint(w, `{"data": {"state": "b"}}`)
		default:
			w.WriteHeader(http.StatusConflict)
		}
	})
	config := s.proxy.Add(apiproxy.Actor{Name: "a"})
	toB := apiproxy.Match{Changes: &apiproxy.Changes{Field: "data.state", To: new("b")}}
	s.inject(apiproxy.Fault{Request: toB, Do: apiproxy.DropReply})

	resp, err := s.send(config, http.MethodPut, configMapsPath+"/x", "{}")
	s.Expect(err).NotTo(HaveOccurred())
	defer resp.Body.Close()

	s.Expect(resp.StatusCode).To(Equal(http.StatusConflict))
	s.Expect(outcomesOf(s.proxy)).To(haveOnlyMissed("takes data.state to b, and then did something else"))
}
