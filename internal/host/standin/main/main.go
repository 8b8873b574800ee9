// Command main stands in for Spark's driver on clusters that really run containers. It uses only the standard
// library, because the harness builds it from this one file.
//
// It ignores its arguments and runs for $SPARKGAP_RUN_FOR, or until it is told to finish, and exits with
// $SPARKGAP_EXIT_CODE. With the one argument --finish it tells the container's first process to exit with 0.
package main

import (
	"cmp"
	"log"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"
)

func main() {
	if slices.Equal(os.Args[1:], []string{"--finish"}) {
		check(syscall.Kill(1, syscall.SIGUSR1))
		return
	}

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1)

	runFor, exitCode := os.Getenv("SPARKGAP_RUN_FOR"), os.Getenv("SPARKGAP_EXIT_CODE")
	duration, err := time.ParseDuration(cmp.Or(runFor, "0s"))
	check(err)
	code, err := strconv.Atoi(cmp.Or(exitCode, "0"))
	check(err)

	var done <-chan time.Time
	if runFor != "" || exitCode != "" {
		done = time.After(duration)
	}
	select {
	case <-done:
		os.Exit(code)
	case received := <-signals:
		if received != syscall.SIGUSR1 {
			os.Exit(128 + int(received.(syscall.Signal))) // As a JVM does.
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
