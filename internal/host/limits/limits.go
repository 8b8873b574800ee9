// Package limits checks that the machine has the directories and the file descriptors that a local cluster needs. Each
// error names the cure.
package limits

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	mebibyte = 1 << 20

	// etcd allocates two log files of 64 MB at its start. The rest is for its database and the components' logs.
	spaceToStart = 192 * mebibyte
	// With less than this free, a disk counts as full.
	spaceToRun = mebibyte

	// The API server alone holds over a hundred connections to etcd, which runs in this process.
	filesToStart = 512

	spaceCure = "Free some space, or set TMPDIR to a directory on a larger disk"
	filesCure = "Raise the limit, as with 'ulimit -n 4096' in a new shell"
)

// CheckSpace returns an error if dir has too little room for a cluster to start, and else says how much it has.
func CheckSpace(dir string) (string, error) {
	free, err := freeSpace(dir)
	if err != nil {
		return "", fmt.Errorf("cannot use %s (%w): set TMPDIR to a directory that you can write to", dir, err)
	}

	found := fmt.Sprintf("%s has %d MiB free", dir, free/mebibyte)
	if free < spaceToStart {
		return "", fmt.Errorf("%s, and the local cluster needs %d MiB. %s", found, spaceToStart/mebibyte, spaceCure)
	}
	return found, nil
}

// CheckExec returns an error if a program in dir could not be run, as on a noexec mount. dir need not exist yet.
// variable is the environment variable that chooses it.
func CheckExec(dir, variable string) (string, error) {
	existing := dir
	file, err := os.CreateTemp(existing, "sparkgap-exec-")
	for errors.Is(err, fs.ErrNotExist) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
		file, err = os.CreateTemp(existing, "sparkgap-exec-")
	}
	if err != nil {
		return dir + " is read-only, so nothing can be added to it", nil
	}
	defer os.Remove(file.Name())
	defer file.Close()

	if err := file.Chmod(0o700); err != nil {
		return "", err
	}
	if err := unix.Access(file.Name(), unix.X_OK); err != nil {
		return "", fmt.Errorf("programs in %s cannot run, as on a noexec mount (%w): set %s to another directory", dir, err, variable)
	}
	return "programs in " + dir + " can run", nil
}

// CheckOpenFiles returns an error if this process may open too few files for a cluster, and else says how many.
func CheckOpenFiles() (string, error) {
	// Go has already raised the soft limit as far as the hard one allows.
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return "", fmt.Errorf("reading the limit on open files: %w", err)
	}

	found := fmt.Sprintf("a process may have %d open files", limit.Max)
	if limit.Max < filesToStart {
		return "", fmt.Errorf("%s, and the local cluster needs %d. %s", found, filesToStart, filesCure)
	}
	return found, nil
}

// Exhausted returns an error if, at this moment, the disk of dir is full or this process can open no more files.
func Exhausted(dir string) error {
	if free, err := freeSpace(dir); err == nil && free < spaceToRun {
		return fmt.Errorf("the disk that holds %s is full. %s", dir, spaceCure)
	}

	file, err := os.Open(dir)
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return fmt.Errorf("sparkgap has too many open files. %s, or run fewer arms at once", filesCure)
	}
	if err == nil {
		_ = file.Close()
	}
	return nil
}

func freeSpace(dir string) (uint64, error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return 0, err
	}
	return disk.Bavail * uint64(disk.Bsize), nil
}
