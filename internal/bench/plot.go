package bench

import (
	"fmt"
	"math"
	"strings"
)

// The plot's frame, in pixels.
const (
	plotLeft, plotRight = 70.0, 690.0
	plotTop, plotBottom = 64.0, 370.0
)

// colours can be told apart with any common colour blindness.
var colours = map[name]string{guard: "#0072b2", floor: "#555555", descheduler: "#d55e00", sweeper: "#009e73"}

// nines puts the last tick at the 99.9th percentile.
const nines = 3

// canvas is an SVG of times by percentile. Both axes are logarithmic, so that the tail has room.
type canvas struct {
	strings.Builder
	// decades is how many powers of ten the time axis spans, from 1 ms.
	decades float64
}

// plot draws each contender's time past the grace.
func (r *Result) plot() string {
	c := &canvas{decades: 1}
	for _, f := range r.Contenders {
		if f.PastGrace.N > 0 {
			c.decades = max(c.decades, math.Ceil(math.Log10(f.PastGrace.Max)))
		}
	}

	c.begin(fmt.Sprintf("Time past the grace among %d pods, at %d wedges a second", r.Pods, r.Rate))
	c.axes()

	for i, f := range r.Contenders {
		if f.PastGrace.N > 0 {
			c.text(plotLeft+float64(i)*150, 46, "start", colours[f.Name], fmt.Sprintf("%s, n=%d", f.label(), f.PastGrace.N))
			c.curve(f.PastGrace.Samples, colours[f.Name])
		}
	}

	return c.String() + "</svg>\n"
}

func (c *canvas) x(share float64) float64 {
	return plotLeft + (plotRight-plotLeft)*min(1, -math.Log10(1-share)/nines)
}

func (c *canvas) y(ms float64) float64 {
	return plotBottom - (plotBottom-plotTop)*max(0, math.Log10(ms))/c.decades
}

func (c *canvas) text(x, y float64, anchor, fill, words string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y, anchor, fill, words)
}

func (c *canvas) begin(title string) {
	fmt.Fprintln(c, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 420" role="img"`,
		`font-family="sans-serif" font-size="13">`)
	fmt.Fprintf(c, "<title>%s</title>\n", title)
	fmt.Fprintln(c, `<rect width="720" height="420" fill="white"/>`)

	c.text(plotLeft, 22, "start", "black", title)
}

func (c *canvas) axes() {
	for power := 0.0; power <= c.decades; power++ {
		ms := math.Pow(10, power)
		fmt.Fprintf(c, `<path d="M%g %.1fH%g" stroke="#ddd"/>`+"\n", plotLeft, c.y(ms), plotRight)
		c.text(plotLeft-6, c.y(ms)+4, "end", "black", fmt.Sprintf("%.0f ms", ms))
	}

	for _, percent := range []float64{0, 50, 90, 95, 99, 99.9} {
		x := c.x(percent / 100)
		fmt.Fprintf(c, `<path d="M%.1f %gV%g" stroke="#ddd"/>`+"\n", x, plotTop, plotBottom)
		c.text(x, plotBottom+18, "middle", "black", fmt.Sprint(percent))
	}

	c.text((plotLeft+plotRight)/2, plotBottom+38, "middle", "black", "percentile")
}

// curve draws sorted samples: the last of them, and before it at most one for each pixel.
func (c *canvas) curve(samples []float64, colour string) {
	fmt.Fprintf(c, `<polyline fill="none" stroke-width="2" stroke="%s" points="`, colour)

	previous := math.Inf(-1)
	for rank, ms := range samples {
		x := c.x(float64(rank) / float64(len(samples)))
		if x-previous >= 1 || rank == len(samples)-1 {
			fmt.Fprintf(c, "%.1f,%.1f ", x, c.y(ms))
			previous = x
		}
	}

	c.WriteString("\"/>\n")
}
