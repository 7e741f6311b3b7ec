package main

import (
	"fmt"
	"os"
	"time"
)

func logf(level, format string, args ...any) {
	now := time.Now().Format(time.RFC3339)
	fmt.Fprintf(os.Stderr, "time=%q level=%s msg=%q\n", now, level, fmt.Sprintf(format, args...))
}

func infof(format string, args ...any)  { logf("info", format, args...) }
func warnf(format string, args ...any)  { logf("warning", format, args...) }
func errorf(format string, args ...any) { logf("error", format, args...) }

func fatalf(format string, args ...any) {
	logf("fatal", "Error: "+format, args...)
	exit(1)
}

func check(err error) {
	if err != nil {
		fatalf("%v", err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// retry repeats an attempt without limit, as k3s does, and logs each failure.
func retry(pause time.Duration, report func(string, ...any), what string, attempt func() error) {
	for err := attempt(); err != nil; err = attempt() {
		report("%s: %v", what, err)
		time.Sleep(pause)
	}
}

// await polls often and logs seldom, for things that are expected to take a moment.
func await(what string, attempt func() error) {
	lastReport := time.Now()
	for err := attempt(); err != nil; err = attempt() {
		if time.Since(lastReport) > 5*time.Second {
			infof("%s: %v", what, err)
			lastReport = time.Now()
		}
		time.Sleep(250 * time.Millisecond)
	}
}
