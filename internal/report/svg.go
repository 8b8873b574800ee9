package report

import (
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
)

// The picture's measures in pixels.
const (
	laneStart, laneGap = 112, 62
	headerHeight       = 44
	footerHeight       = 28
	armGap             = 12
	rowHeight, rowGap  = 24, 2
	lineHeight         = 16
)

// What fits on its lines, in characters.
const (
	rowChars    = 84
	titleChars  = 110
	footerChars = 140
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
	d := drawing{
		Title:  clip(v.headline()+" (SLO "+v.SLO.String()+")", titleChars),
		Footer: clip("Stand-ins: "+v.standIns(withoutNotes)+".", footerChars),
		Height: headerHeight,
	}
	for _, lane := range timeline.Lanes {
		d.Lanes = append(d.Lanes, drawnLane{lane, laneX(lane)})
	}

	for _, s := range v.stories() {
		a := drawArm(s, d.Height)
		d.Arms = append(d.Arms, a)
		d.Height += a.Height + armGap
	}
	if len(d.Arms) == 0 {
		d.Footer = clip(plain.Line(v.tally()), footerChars)
	}
	d.Height += footerHeight

	// XML has no way to write these two, which HTML's escaper lets through.
	return strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(render("picture.svg", d))
}

func laneX(lane timeline.Lane) int { return laneStart + laneIndex(lane)*laneGap }

func drawArm(s story, y int) drawnArm {
	verdict := string(s.Verdict)
	if len(s.Notes) > 0 {
		verdict += ": " + s.Notes[0]
	}

	a := drawnArm{Title: clip(s.Name, nameLimit), Verdict: clip(verdict, titleChars), Y: y, Height: headerHeight}
	for _, l := range s.short {
		row := drawRow(l, a.Height)
		a.Rows = append(a.Rows, row)
		a.Height += row.Height + rowGap
	}
	return a
}

func drawRow(l timeline.Line, y int) drawnRow {
	row := drawnRow{Line: l, X: laneX(l.Lane), Y: y}

	text := plain.Line(clip(l.Who, nameLimit) + ": " + lineText(l, lineLimit))
	for line := range strings.Lines(wrap(text, rowChars)) {
		row.Says = append(row.Says, clip(strings.TrimSpace(line), rowChars))
	}

	row.Height = rowHeight + (len(row.Says)-1)*lineHeight
	return row
}
