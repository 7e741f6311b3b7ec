package main

import (
	"os"
	"os/exec"
)

// k3s reaches its kine by a socket in the data folder.
const (
	kineProgram        = bundledDir + "/kine"
	kineAddress        = "127.0.0.1:2399"
	kineGatewayAddress = "127.0.0.1:2400"
)

func (d *datastore) kineArgs() []string {
	return []string{d.path("state.db"), kineAddress, kineGatewayAddress}
}

// startKine returns once SQLite takes writes.
func (d *datastore) startKine() etcdClient {
	child{path: kineProgram, args: d.kineArgs()}.start()
	d.url = "http://" + kineAddress
	d.etcd = etcdClient{newClient("http://"+kineGatewayAddress, nil)}
	await("Waiting for kine to become available", d.etcd.checkQuorum)
	return d.etcd
}

// migrateFromSQLite copies Kubernetes' objects alone. The bootstrap data is saved anew from the disk.
func (d *datastore) migrateFromSQLite() {
	infof("Migrating content from sqlite to etcd")
	whileRunning(exec.Command(kineProgram, d.kineArgs()...), "http://"+kineGatewayAddress, func(kine etcdClient) {
		for key, value := range must(kine.valuesIn("/registry")) {
			check(d.etcd.put(key, value))
		}
	})
	check(os.Rename(d.path("state.db"), d.path("state.db.migrated")))
}
