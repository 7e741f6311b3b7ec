package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// child is a program that real k3s has built in. Each ends when k3s does, and k3s when one does.
type child struct {
	path string
	// name is for messages. The default is the name of the file.
	name   string
	args   []string
	env    []string
	output io.Writer
	// onExit may ask for a restart, given how long the program ran.
	onExit func(ranFor time.Duration) (restart bool)
}

var (
	lifetime, killChildren = context.WithCancel(context.Background())
	// Each running child holds a read lock.
	running sync.RWMutex
)

func (c child) start() {
	if c.output == nil {
		c.output = os.Stderr
	}
	go func() {
		// The parent-death signal is tied to the thread that started the child.
		runtime.LockOSThread()
		for {
			command := exec.CommandContext(lifetime, c.path, c.args...)
			command.Env = append(c.env, "PATH="+toolsDir+":/usr/sbin:/usr/bin:/sbin:/bin")
			command.Stdout, command.Stderr = c.output, c.output
			command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
			started := time.Now()
			running.RLock()
			err := cmp.Or(command.Run(), errors.New("exit status 0"))
			running.RUnlock()
			if lifetime.Err() != nil {
				return
			}
			if c.onExit == nil || !c.onExit(time.Since(started)) {
				fatalf("%s exited: %v", cmp.Or(c.name, filepath.Base(c.path)), err)
			}
		}
	}()
}

// exit waits for the children, so that a stopped k3s holds no port and writes no file.
func exit(code int) {
	killChildren()
	running.Lock()
	os.Exit(code)
}

func exitOnSignal() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	go func() {
		<-signals
		infof("Shutdown request received")
		exit(0)
	}()
}

// notifyReady ends systemd's wait for a Type=notify unit.
func notifyReady() {
	if socket := os.Getenv("NOTIFY_SOCKET"); socket != "" {
		connection := must(net.Dial("unixgram", socket))
		defer connection.Close()
		must(connection.Write([]byte("READY=1")))
	}
}
