package history

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func recorded() []byte {
	var file bytes.Buffer
	r := NewRecorder(&file, Header{Scenario: "s"})

	r.Record(Entry{Object: &Object{UID: "1", Name: "stays", Body: []byte(`{}`)}})
	r.Record(Entry{Object: &Object{UID: "2", Name: "goes", Body: []byte(`{}`)}})
	r.Record(Entry{Object: &Object{UID: "2", Name: "goes", Body: []byte(`{}`), Deleted: true}})
	r.Record(Entry{End: &End{}})
	r.Record(Entry{Step: &Step{Text: "too late"}})

	return file.Bytes()
}

func TestReadsWhatWasRecorded(t *testing.T) {
	g := NewWithT(t)
	windows := append([]byte("\ufeff"), bytes.ReplaceAll(recorded(), []byte("\n"), []byte("\r\n"))...)

	for _, file := range [][]byte{recorded(), windows} {
		h, err := Read(bytes.NewReader(file))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(h.Entries).To(HaveLen(4))
		g.Expect(h.End()).NotTo(BeNil())
		g.Expect(h.Objects()).To(ConsistOf(HaveField("Name", "stays")))
	}
}

func TestEndsOnlyAtWhatWasSeen(t *testing.T) {
	g := NewWithT(t)
	r := NewRecorder(&bytes.Buffer{}, Header{})
	r.Record(Entry{Step: &Step{Text: "unseen"}})

	g.Expect(r.EndAt(0)).To(BeFalse())
	h, _ := r.Snapshot()
	g.Expect(h.End()).To(BeNil())

	g.Expect(r.EndAt(len(h.Entries))).To(BeTrue())
	h, _ = r.Snapshot()
	g.Expect(h.End()).NotTo(BeNil())
}

func TestReadsAHistoryCutAnywhere(t *testing.T) {
	g := NewWithT(t)
	file := recorded()

	for cut := bytes.IndexByte(file, '\n'); cut < len(file)-1; cut++ {
		h, err := Read(bytes.NewReader(file[:cut]))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(h.End()).To(BeNil())
		g.Expect(len(h.Entries)).To(BeNumerically(">=", bytes.Count(file[:cut], []byte("\n"))-1))
	}
}

// rewritten writes a history out and reads it again, as bundling does.
func rewritten(g *WithT, h *History) *History {
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	g.Expect(encoder.Encode(h.Header)).To(Succeed())
	for _, e := range h.Entries {
		g.Expect(encoder.Encode(e)).To(Succeed())
	}

	again, err := Read(&file)
	g.Expect(err).NotTo(HaveOccurred())
	return again
}

func TestCountsTheEntriesBeforeTheEnd(t *testing.T) {
	lines := strings.SplitAfter(string(recorded()), "\n")
	header, first, rest, end := lines[0], lines[1], lines[2]+lines[3], lines[4]
	const laterKind = `{"at": 1, "laterKind": {}}` + "\n"

	for name, test := range map[string]struct {
		lines  []string
		kept   int
		broken OmegaMatcher
	}{
		"whole":         {[]string{first, rest, end}, 4, BeEmpty()},
		"blank lines":   {[]string{first, "\n", rest, end, "\n"}, 4, BeEmpty()},
		"a later kind":  {[]string{laterKind, rest, end}, 3, BeEmpty()},
		"with no count": {[]string{rest, `{"end": {}}`}, 3, BeEmpty()},
		"one removed":   {[]string{rest, end}, 3, ContainSubstring("recorded with 3 entries and now has 2")},
		"all removed":   {[]string{end}, 1, ContainSubstring("now has 0")},
		"one added":     {[]string{first, first, rest, end}, 5, ContainSubstring("now has 4")},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			file := strings.Join(slices.Insert(test.lines, 0, header), "")

			h, err := Read(strings.NewReader(file))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(h.Entries).To(HaveLen(test.kept))
			g.Expect(h.End().Broken).To(test.broken)

			g.Expect(rewritten(g, h).End()).To(Equal(h.End()))
		})
	}
}

func TestRefusesWhatItCannotRead(t *testing.T) {
	for file, want := range map[string]string{
		"":                                "not a sparkgap history",
		`{"kind": "Pod"}`:                 "not a sparkgap history",
		`{"formatVersion": 2}`:            "upgrade sparkgap",
		"{\"formatVersion\": 1}\n{\n{}\n": "line 2 of the history is damaged",
	} {
		_, err := Read(strings.NewReader(file))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
