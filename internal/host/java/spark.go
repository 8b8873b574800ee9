package java

import (
	"context"
	"fmt"
	"strings"
)

// newestForOldSpark is the newest Java with long-term support on which Spark runs before 4.2. Its Hadoop calls a method
// that later ones refuse.
const newestForOldSpark = 21

// FindForSpark is Find for a release of Spark.
func FindForSpark(ctx context.Context, version string) (Runtime, error) {
	isLine := func(line string) bool { return strings.HasPrefix(version, line+".") }

	oldest := 17
	if isLine("3") {
		oldest = 8
	}
	runtime, err := Find(ctx, "Spark "+version, oldest)
	if err != nil {
		return Runtime{}, err
	}

	isOld := isLine("3") || isLine("4.0") || isLine("4.1")
	if isOld && runtime.Major > newestForOldSpark {
		return Runtime{}, fmt.Errorf("the Java at %s is Java %d, which is too new for Spark %s: "+
			"install Java 17, and set JAVA_HOME to it", runtime.Path, runtime.Major, version)
	}
	return runtime, nil
}
