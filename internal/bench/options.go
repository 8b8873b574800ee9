package bench

import (
	"errors"
	"fmt"
	"time"
)

const (
	// grace is whole seconds, since the descheduler takes nothing finer.
	grace = time.Second
	// interval is the time between two passes of the descheduler, and of the sweeper.
	interval = time.Second
	// guardRate is the guard's --rate and --burst, and the descheduler's client QPS and burst.
	guardRate = 1000
	// sweeperThreshold is the least FailedMount count that cannot come within the grace: a kubelet tries
	// at 0, 0.5 and 1.5 s.
	sweeperThreshold = 3
	// slowEvery is the number of wedges to each slow driver.
	slowEvery = 20
	// runningEach is the number of running drivers in each contender's namespace.
	runningEach = 3
	// missedAfter is how long a wedge may stand before it is missed. It is over client-go's longest back-off.
	missedAfter = 75 * time.Second

	// largePods is the size that two of the targets are set for.
	largePods = 100_000

	maxPods = 100_000
	maxRate = 200
)

// Size is how much work a run does.
type Size struct {
	// Pods is the number of filler drivers.
	Pods int `json:"pods"`
	// Samples is the number of timed wedges for each of the guard, the floor and the descheduler.
	Samples int `json:"samples"`
	// Rate is wedges a second.
	Rate   int `json:"rate"`
	Rounds int `json:"rounds"`
	// Storm is the number of wedges that come at once.
	Storm int `json:"storm"`
}

// Full is the size that the targets are set for.
var Full = Size{Pods: 10_000, Samples: 2000, Rate: 20, Rounds: 4, Storm: 1000}

// Check reports all that is wrong, in terms of the command's flags.
func (s Size) Check() error {
	var problems []error
	within := func(flag string, value, least, most int) {
		if value < least || value > most {
			problems = append(problems, fmt.Errorf("--%s is %d: give a number from %d to %d", flag, value, least, most))
		}
	}

	within("pods", s.Pods, 10, maxPods)
	within("samples", s.Samples, 1, maxPods)
	within("rate", s.Rate, 1, maxRate)
	within("rounds", s.Rounds, 1, max(1, s.Samples))
	within("storm", s.Storm, 2, maxPods)

	return errors.Join(problems...)
}

func (s Size) isFull() bool {
	return s.Pods >= Full.Pods && s.Rate == Full.Rate && s.Samples >= Full.Samples && s.Storm >= Full.Storm
}

// The secondary figures take fewer samples, and the report says how many.
func (s Size) fewPods() int        { return s.Pods / 10 }
func (s Size) fewPodsSamples() int { return max(5, s.Samples/10) }
func (s Size) shortRound() int     { return min(40, max(5, s.Samples/50)) }
func (s Size) idle() time.Duration {
	return min(10*time.Second, max(interval*3/2, s.pace(s.Samples/10)))
}

// inRound spreads the samples over the rounds.
func (s Size) inRound(round int) int {
	return s.Samples*(round+1)/s.Rounds - s.Samples*round/s.Rounds
}

func (s Size) pace(wedges int) time.Duration {
	return time.Duration(wedges) * time.Second / time.Duration(s.Rate)
}

// Options configures a run.
type Options struct {
	Size
	// Self is the sparkgap program. It runs the sweeper's model, and the guard unless GuardBin is set.
	Self string
	// GuardBin is the program sparkgap-guard, or empty.
	GuardBin string
	// DeschedulerBin is the descheduler. If it is empty, the figures that need it are not measured.
	DeschedulerBin string
	// Progress is told of each step.
	Progress func(string)
	// Save is given the result so far after each step.
	Save func(*Result) error
}

// Expected is roughly how long a run takes on two idle cores. The paced part is the same on any machine.
func (o Options) Expected() time.Duration {
	timed := 2
	if o.DeschedulerBin != "" {
		timed++
	}

	wedges := timed*(o.Samples+2*o.shortRound()) + o.fewPodsSamples() + 3*o.shortRound()
	paced := o.pace(wedges) + o.idle()
	drains := time.Duration(timed*(o.Rounds+2)) * (grace + interval/2)

	const fixed, perPod = 65 * time.Second, 6 * time.Millisecond
	return (paced + drains + fixed + time.Duration(o.Pods+o.Storm)*perPod).Round(10 * time.Second)
}
