package script

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	provider "github.com/pulumi/pulumi-go-provider"
)

// Process runs a script to its end on the given streams. stdin may be nil.
type Process func(stdin io.Reader, stdout, stderr io.Writer) error

// Capture runs process, shows its lines as the resource's status, and returns what it printed.
// A failure quotes the script and both streams, whatever Logging says.
func (o Options) Capture(ctx context.Context, text string, process Process) (Output, error) {
	var stdin io.Reader
	if o.Stdin != nil && *o.Stdin != "" {
		stdin = strings.NewReader(*o.Stdin)
	}

	lines, status := io.Pipe()
	var showing sync.WaitGroup
	var unshown error
	showing.Go(func() { unshown = showLines(ctx, lines) })

	var stdout, stderr, both transcript
	sink := func(stream string, own *transcript) io.Writer {
		if o.Logging == nil || *o.Logging == "stdoutAndStderr" || *o.Logging == stream {
			return io.MultiWriter(own, &both, status)
		}
		return io.MultiWriter(own, &both)
	}
	err := process(stdin, sink("stdout", &stdout), sink("stderr", &stderr))
	status.Close()
	showing.Wait()

	if unshown != nil {
		return Output{}, unshown
	}
	if err != nil {
		return Output{}, fmt.Errorf("%w: running %q:\n%s", err, text, both.text.String())
	}
	return Output{Stdout: stdout.withoutLastNewline(), Stderr: stderr.withoutLastNewline()}, nil
}

func showLines(ctx context.Context, lines io.Reader) error {
	scanner := bufio.NewScanner(lines)
	for scanner.Scan() {
		provider.GetLogger(ctx).InfoStatus(scanner.Text())
	}
	if scanner.Err() == nil {
		return nil
	}
	// The original stops reading here and so hangs for ever. Failing is as strict, and quicker.
	_, _ = io.Copy(io.Discard, lines)
	return fmt.Errorf("a logged line reached %d bytes, which hangs the real command plugin",
		bufio.MaxScanTokenSize)
}

// transcript collects text from several goroutines.
type transcript struct {
	lock sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(chunk []byte) (int, error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.text.Write(chunk)
}

func (t *transcript) withoutLastNewline() string {
	return strings.TrimSuffix(t.text.String(), "\n")
}
