package verify

import (
	"regexp"
	"sort"
	"time"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// sparkMade matches the names of the objects that Spark makes without labelling them.
var sparkMade = regexp.MustCompile(`spark-(drv|exec)-.*conf-map$|-[0-9a-f]{16}-(driver-svc|hadoop-config|krb5-file|` +
	`kerberos-keytab|delegation-tokens|kubernetes-credentials|driver-podspec-conf-map)$`)

// presence is the times at which some driver of a group existed, in order.
type presence []span

// nothingLeaked: within the SLO, all that a submitter or a driver created has an existing driver or is gone.
func nothingLeaked(w *world, c *check) {
	bySelector, byMount := map[string]presence{}, map[objectName]presence{}
	for _, d := range w.drivers {
		lifetime := span{d.created, d.gone}
		if selector := d.Labels[spark.LabelAppSelector]; selector != "" {
			bySelector[selector] = append(bySelector[selector], lifetime)
		}
		for _, s := range d.sources() {
			byMount[s.objectName] = append(byMount[s.objectName], lifetime)
		}
	}

	// An absence within the SLO harms no object. Closing those here saves each object from walking through them.
	closeAbsences(bySelector, c.slo)
	closeAbsences(byMount, c.slo)

	for _, o := range w.objects {
		if o.isApplication() || o.isDriver() {
			continue
		}

		owners := w.owningDrivers(o)
		selector := o.Labels[spark.LabelAppSelector]
		if selector != "" || len(owners) > 0 || sparkMade.MatchString(o.Name) {
			checkHasDriver(o, append(owners, bySelector[selector], byMount[objectName{o.kind, o.Name}]), c)
		}
	}
}

func closeAbsences[Key comparable](groups map[Key]presence, slo time.Duration) {
	for key, p := range groups {
		groups[key] = merge(p, slo)
	}
}

func (w *world) owningDrivers(o *object) []presence {
	var owners []presence
	for _, ref := range o.OwnerReferences {
		if d := w.driverByUID[ref.UID]; d != nil {
			owners = append(owners, presence{{d.created, d.gone}})
		}
	}
	return owners
}

// checkHasDriver holds each time in which an object had no driver to the SLO, up to the first that misses it.
func checkHasDriver(o *object, drivers []presence, c *check) {
	for alone := o.created; alone < o.gone; {
		next := nextPresence(drivers, alone)

		switch {
		case next.from == never:
			c.due(span{alone, o.gone}, about("left-behind", o.kind, o.Name).
				saying("%s %s was still there after %s without a driver", o.kind, o.Name, c.slo))

		case next.from > alone:
			late := about("driver-late", o.kind, o.Name).saying("%s %s had no driver for %s", o.kind, o.Name, c.slo)
			if !c.due(span{alone, min(next.from, o.gone)}, late) {
				return
			}
		}
		alone = next.until
	}
}

// nextPresence returns the earliest span that lasts beyond a time. It is from never until never if there is none.
func nextPresence(groups []presence, at time.Duration) span {
	next := span{never, never}
	for _, p := range groups {
		i := sort.Search(len(p), func(i int) bool { return p[i].until > at })
		if i < len(p) && p[i].from < next.from {
			next = p[i]
		}
	}
	return next
}
