//go:build !unit

package fakesubmit_test

import (
	"regexp"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/fakesubmit"
)

func write(resource, name string) apiproxy.Match {
	return apiproxy.Match{Verb: "write", Resource: resource, Name: name}
}

var (
	podWrite  = apiproxy.Match{Verb: "create", Resource: "pods"}
	confWrite = write("configmaps", "spark-drv-*")

	// requestOf is the request with which each step starts.
	requestOf = map[string]apiproxy.Match{
		"pod":                 podWrite,
		"credentials":         write("secrets", "*-kubernetes-credentials"),
		"service":             write("services", "*-driver-svc"),
		"network-policy":      write("networkpolicies", "*-policy"),
		"pvc":                 write("persistentvolumeclaims", "*-driver-pvc-0"),
		"hadoop-config":       write("configmaps", "*-hadoop-config"),
		"krb5-file":           write("configmaps", "*-krb5-file"),
		"keytab":              write("secrets", "*-kerberos-keytab"),
		"podspec":             write("configmaps", "*-podspec-conf-map"),
		"configmap":           confWrite,
		"read-back":           {Verb: "get", Resource: "configmaps"},
		"ungate":              {Verb: "patch", Resource: "pods"},
		"wait":                {Verb: "watch", Resource: "pods"},
		"delete-pod":          {Verb: "delete", Resource: "pods"},
		"delete-pre-resource": {Verb: "delete", Resource: "configmaps"},
	}
)

func reject(request apiproxy.Match, code int) apiproxy.Fault {
	return apiproxy.Fault{Request: request, Do: apiproxy.Answer, Code: code, Sticky: true}
}

func TestEachCrashPointLeavesWhatItsProxyTwinLeaves(t *testing.T) {
	mounted := []string{"credentials", "pvc", "hadoop-config", "krb5-file", "keytab", "podspec", "configmap"}
	var owners, covered []string
	for _, step := range mounted {
		owners = append(owners, step+"-owner")
	}

	for name, c := range map[string]struct {
		job    job
		writes int // accepted before the first of the steps
		steps  []string
	}{
		"apply": {
			job:   everything(t).with("--read-back"),
			steps: slices.Concat([]string{"pod", "credentials", "service"}, mounted[1:], []string{"read-back"}),
		},
		"apply-policy": {
			job:    parked(t).with("--order", "apply-policy"),
			writes: 2,
			steps:  []string{"network-policy", "configmap"},
		},
		"create": {
			job:   parked(t).with("--order", "create"),
			steps: []string{"pod", "service", "configmap"},
		},
		"configmap-first": {
			job:   parked(t).with("--order", "configmap-first"),
			steps: []string{"configmap", "pod", "configmap-owner", "service"},
		},
		"gated": {
			job:    parked(t).with("--order", "gated"),
			writes: 2,
			steps:  []string{"ungate", "service"},
		},
		"owners": {
			job:    everything(t).with("--order", "configmap-first"),
			writes: 8,
			steps:  owners[:6],
		},
		"waiting": {
			job:    job{options: conf(".driverEnv." + clusters.EnvRunFor + "=1ms")},
			writes: 3,
			steps:  []string{"wait"},
		},
		"configmap rejected": {
			job:    parked(t).under(reject(confWrite, 403)),
			writes: 2,
			steps:  []string{"delete-pod"},
		},
		"pod rejected": {
			job:    parked(t).with("--order", "configmap-first").under(reject(podWrite, 403)),
			writes: 1,
			steps:  []string{"delete-pre-resource"},
		},
	} {
		for _, step := range c.steps {
			covered = append(covered, "before-"+step, "after-"+step)
		}

		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns, writes := namespace(t), c.writes
			for _, step := range c.steps {
				twin := apiproxy.Fault{Request: requestOf[step], Do: apiproxy.KillBefore}
				if i := slices.Index(owners, step); i >= 0 {
					twin.Request, twin.Nth = requestOf[mounted[i]], 2
				}
				compareTwins(t, ns, c.job, "before-"+step, twin, writes)

				if step != "read-back" && step != "wait" {
					writes++
				}
				twin.Do = apiproxy.KillAfter
				compareTwins(t, ns, c.job, "after-"+step, twin, writes)
			}
		})
	}

	documented := regexp.MustCompile(`\b(before|after)-[a-z0-9-]+`).FindAllString(fakesubmit.Usage(), -1)
	NewWithT(t).Expect(covered).To(ContainElements(documented))
}

func compareTwins(t *testing.T, ns string, j job, point string, twin apiproxy.Fault, writes int) {
	t.Run(point, func(t *testing.T) {
		g := NewWithT(t)
		crashed := start(t, ns, fake(t, "--crash-at", point), j)
		g.Expect(crashed.wait()).To(Equal("signal: killed"))
		g.Expect(crashed.writes()).To(Equal(writes))
		state := crashed.state()

		killed := start(t, ns, fake(t), j.under(twin))
		g.Expect(killed.wait()).To(Equal("signal: killed"))
		g.Expect(killed.state()).To(BeComparableTo(state))
	})
}
