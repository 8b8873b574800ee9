package report

import (
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

// The picture's measures, in pixels but for the last.
const (
	laneStart, laneGap = 112, 62
	rowHeight          = 24
	lineHeight         = 16
	rowChars           = 84
)

type drawing struct {
	Title, Footer string
	Height        int
	Lanes         []drawnLane
	Arms          []drawnArm
}

type drawnLane struct {
	Name timeline.Lane
	X    int
}

type drawnArm struct {
	Title, Verdict string
	Y, Height      int
	Rows           []drawnRow
}

// drawnRow is placed within its arm, and its lines of text within it.
type drawnRow struct {
	timeline.Line
	X, Y, Height int
	Says         []string
}

// picture draws the short timelines in swim lanes. It has its own background, for a page of any colour.
func picture(v *view) string {
	d := drawing{Title: clip(v.Scenario+": "+v.outcome()+" (SLO "+v.SLO.String()+")", 110), Footer: clip("Stand-ins: "+v.standIns(false)+".", 140), Height: 44}
	for i, lane := range timeline.Lanes {
		d.Lanes = append(d.Lanes, drawnLane{lane, laneStart + i*laneGap})
	}
	for _, s := range v.stories() {
		a := drawnArm{Title: clip(s.Name, 40), Verdict: string(s.Verdict), Y: d.Height, Height: 44}
		if len(s.Notes) > 0 {
			a.Verdict += ": " + s.Notes[0]
		}
		a.Verdict = clip(a.Verdict, 110)
		for _, l := range s.short {
			row := drawnRow{Line: l, X: laneStart + laneIndex(l.Lane)*laneGap, Y: a.Height}
			for line := range strings.Lines(wrap(plain.Line(clip(l.Who, 40)+": "+saying(l, lineLimit)), rowChars)) {
				row.Says = append(row.Says, clip(strings.TrimSpace(line), rowChars))
			}
			row.Height = rowHeight + (len(row.Says)-1)*lineHeight
			a.Height, a.Rows = a.Height+row.Height+2, append(a.Rows, row)
		}
		d.Height, d.Arms = d.Height+a.Height+12, append(d.Arms, a)
	}
	if len(d.Arms) == 0 {
		d.Footer = clip(plain.Line(v.tally()), 140)
	}
	d.Height += 28
	// XML has no way to write these two, which HTML's escaper lets through.
	return strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(render("picture.svg", d))
}
