package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// runCertificateCommand only removes the leaf certificates. The next start makes new ones.
func runCertificateCommand(subcommand string, args []string) {
	if subcommand != "rotate" {
		notStoodIn("k3s certificate " + subcommand)
	}
	c, _ := parseCommand("certificate", args)
	if c.text("service") != "" {
		notStoodIn("k3s certificate rotate --service")
	}

	leaves := must(filepath.Glob(c.dataPath("agent", "*-kubelet.*")))
	backup := c.dataPath("agent", backupName())
	if exists(c.dataPath("server")) {
		infof("Server detected, rotating agent and server certificates")
		backup = backUpCertificates(c.dataPath("server"))
		for _, path := range serverLeaves(c.dataPath("server", "tls")) {
			check(os.Remove(path))
		}
	} else {
		infof("Agent detected, rotating agent certificates")
	}
	for _, path := range leaves {
		check(os.MkdirAll(backup, 0o700))
		check(os.Rename(path, filepath.Join(backup, filepath.Base(path))))
	}
	infof("Successfully backed up certificates to %s, please restart k3s server or agent to rotate certificates", backup)
}

func serverLeaves(tlsDir string) []string {
	files := append(must(filepath.Glob(tlsDir+"/*.*")), must(filepath.Glob(tlsDir+"/etcd/*.*"))...)
	return slices.DeleteFunc(files, func(path string) bool {
		return slices.Contains(authorityNames, strings.TrimSuffix(strings.TrimPrefix(path, tlsDir+"/"), filepath.Ext(path)))
	})
}

func backupName() string { return fmt.Sprintf("tls-%d", time.Now().Unix()) }

func backUpCertificates(serverDir string) string {
	backup := filepath.Join(serverDir, backupName())
	check(exec.Command("cp", "--archive", "--no-target-directory", filepath.Join(serverDir, "tls"), backup).Run())
	return backup
}
