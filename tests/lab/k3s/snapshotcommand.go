package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"
)

var snapshotOperations = map[string]string{
	"save": "save", "delete": "delete", "prune": "prune", "ls": "list", "list": "list", "l": "list",
}

// runSnapshotCommand leaves the work to the running server, as k3s does.
func runSnapshotCommand(subcommand string, args []string) {
	operation := snapshotOperations[subcommand]
	if operation == "" {
		unknownCommand(subcommand)
	}
	c, names := parseCommand("etcd-snapshot", args)
	switch {
	case operation == "save" && len(names) > 0:
		fatalf("this command does not take any arguments")
	case operation == "delete" && len(names) == 0:
		fatalf("no snapshots given for removal")
	case cmp.Or(c.text("output"), "table") != "table":
		notStoodIn("k3s etcd-snapshot --output")
	case operation != "delete":
		names = []string{c.text("name")}
	}

	var snapshots []snapshot
	err := connectAsServer(c, c.text("etcd-server"), c.text("etcd-token")).post("/db/snapshot", snapshotRequest{
		Operation: operation,
		Names:     names,
		Dir:       c.text("etcd-snapshot-dir"),
		Retention: must(strconv.Atoi(c.text("etcd-snapshot-retention"))),
		Compress:  c.enabled("etcd-snapshot-compress"),
		S3:        bucketOf(c),
	}, &snapshots)
	if err != nil {
		fatalf("see server log for details: %v", err)
	}

	switch operation {
	case "list":
		printSnapshots(snapshots)
	case "save":
		infof("Snapshot %s saved.", snapshots[0].Name)
	default:
		for _, one := range snapshots {
			infof("Snapshot %s deleted.", one.Name)
		}
	}
	for _, name := range names {
		if operation == "delete" && !slices.ContainsFunc(snapshots, func(one snapshot) bool { return one.Name == name }) {
			warnf("Snapshot %s not found.", name)
		}
	}
}

func printSnapshots(snapshots []snapshot) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	fmt.Fprintln(table, "Name\tLocation\tSize\tCreated")
	for _, one := range snapshots {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", one.Name, one.Location, one.Size, one.Created.Format(time.RFC3339))
	}
	check(table.Flush())
}
