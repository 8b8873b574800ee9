package userns

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheCureNamesTheSettingInTheWay(t *testing.T) {
	for name, want := range map[string]string{
		"kernel.apparmor_restrict_unprivileged_userns": "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0",
		"none": "--security-opt seccomp=unconfined",
	} {
		NewWithT(t).Expect(cure(func(asked string) string {
			if asked == name {
				return "1"
			}
			return ""
		})).To(ContainSubstring(want))
	}
}
