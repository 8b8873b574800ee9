package verify

import (
	"strings"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// answerIsRight: a job that ends either fails visibly, with an exit code other than 0, or gives the right answer. Its
// answer is the termination message of its driver, and the right one is in an annotation of that pod.
func answerIsRight(w *world, c *check) {
	if !w.realJobs {
		return
	}

	for _, d := range w.drivers {
		want, hasAnswer := d.Annotations[spark.AnnotationAnswer]
		exit := finalExit(&d.pod)
		if !hasAnswer || exit == nil || exit.ExitCode != 0 {
			continue
		}

		switch got := strings.TrimSpace(exit.Message); got {
		case want:
			c.note("driver %s gave the right answer, %s", d.Name, want)
		case "":
			c.violate(d.exited, about("no-answer", d.Name).
				saying("driver %s succeeded without an answer, and the right one is %s", d.Name, want))
		default:
			c.violate(d.exited, about("wrong-answer", d.Name).
				saying("driver %s succeeded with the answer %q, and the right one is %s", d.Name, got, want))
		}
	}
}
