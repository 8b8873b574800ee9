package apache

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const settingPrefix = "spark.kubernetes.operator."

// settings are the operator's properties, by their full names.
type settings map[string]string

// baseSettings are all that sparkgap changes unasked. No timer is among them, since a short one would hide a missed
// wake-up.
func baseSettings(namespace string) settings {
	return settings{
		settingPrefix + "watchedNamespaces": namespace,
		// By default it reconciles an application 5 times in 15 s, which holds up even a healthy one for longer than
		// a scenario's SLO.
		settingPrefix + "reconciler.rateLimiter.maxLoopForPeriod": "1000",
	}
}

// parseSettings reads the KEY=VALUE pairs that were given with the named flag.
func parseSettings(flag string, pairs []string) (settings, error) {
	parsed := settings{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found || !strings.HasPrefix(key, "spark.") {
			return nil, fmt.Errorf("%s %q is not KEY=VALUE with the full name of a property, such as %s",
				flag, pair, settingPrefix+"reconciler.intervalSeconds=5")
		}
		parsed[key] = value
	}
	return parsed, nil
}

// settings returns what a scenario's arguments change.
func (a arguments) settings() (settings, error) {
	changed := settings{}
	for _, timer := range []struct {
		flag, key       string
		value, upstream time.Duration
	}{
		{"--reconcile-interval", "reconciler.intervalSeconds", a.Interval, defaultInterval},
		{
			"--missing-driver-grace", "reconciler.missingDriverGracePeriodSeconds",
			a.missingDriverGrace, defaultMissingDriverGrace,
		},
	} {
		if timer.value <= 0 || timer.value%time.Second != 0 {
			return nil, fmt.Errorf("%s must be a whole number of seconds, from 1s, for the real operator", timer.flag)
		}
		if timer.value != timer.upstream {
			changed[settingPrefix+timer.key] = strconv.Itoa(int(timer.value / time.Second))
		}
	}

	conf, err := parseSettings("--conf", a.conf)
	if err != nil {
		return nil, err
	}
	maps.Copy(changed, conf)
	return changed, nil
}

// pairs returns KEY=VALUE for each setting, in the order of the keys.
func (s settings) pairs() []string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		pairs = append(pairs, key+"="+s[key])
	}
	return pairs
}
