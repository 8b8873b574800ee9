package apache

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
)

const (
	mainClass = "org.apache.spark.k8s.operator.SparkOperator"
	// sdkClass is in a library that the operator cannot start without.
	sdkClass = "io.javaoperatorsdk.operator.Operator"

	whichJar = "Name the operator's jar with all its libraries: spark-operator/build/libs/*-all.jar in a build of its source"
	// maxManifest is far more than the main section of any jar's manifest.
	maxManifest = 1 << 20
)

// jar is a file that has been seen to hold the operator.
type jar struct {
	path string
	// version is empty if the manifest names none.
	version string
	// java is the oldest Java that can run it.
	java int
}

func inspectJar(path string) (jar, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return jar{}, err
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return jar{}, fmt.Errorf("%s cannot be read as a jar (%w). %s", path, err, whichJar)
	}
	defer archive.Close()

	release, err := javaReleaseOf(archive, mainClass)
	if err != nil {
		return jar{}, fmt.Errorf("%s is not the Apache operator (%w). %s", path, err, whichJar)
	}
	if _, err := javaReleaseOf(archive, sdkClass); err != nil {
		return jar{}, fmt.Errorf("%s lacks the operator's libraries (%w). %s", path, err, whichJar)
	}
	return jar{path: path, version: implementationVersion(archive), java: release}, nil
}

// javaReleaseOf returns the Java that a class was compiled for.
func javaReleaseOf(archive fs.FS, class string) (int, error) {
	// A class file of Java 17 has the major version 61.
	const magic, majorOffset = 0xCAFEBABE, 44

	file, err := archive.Open(strings.ReplaceAll(class, ".", "/") + ".class")
	if err != nil {
		return 0, fmt.Errorf("it has no class %s", class)
	}
	defer file.Close()

	var header struct {
		Magic        uint32
		Minor, Major uint16
	}
	if err := binary.Read(file, binary.BigEndian, &header); err != nil || header.Magic != magic {
		return 0, fmt.Errorf("its class %s is damaged", class)
	}
	return int(header.Major) - majorOffset, nil
}

func implementationVersion(archive fs.FS) string {
	manifest, err := archive.Open("META-INF/MANIFEST.MF")
	if err != nil {
		return ""
	}
	defer manifest.Close()

	for lines := bufio.NewScanner(io.LimitReader(manifest, maxManifest)); lines.Scan() && lines.Text() != ""; {
		if version, found := strings.CutPrefix(lines.Text(), "Implementation-Version: "); found {
			return version
		}
	}
	return ""
}
