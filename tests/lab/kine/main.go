// Command kine serves a SQLite file as etcd, with the library that k3s embeds for it. Kine's own
// command would also build its other databases.
//
// Usage: kine FILE ADDRESS GATEWAY-ADDRESS
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/k3s-io/kine/pkg/drivers"
	"github.com/k3s-io/kine/pkg/drivers/generic"
	"github.com/k3s-io/kine/pkg/drivers/sqlite"
	"github.com/k3s-io/kine/pkg/server"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
)

func main() {
	file, address, gatewayAddress := os.Args[1], os.Args[2], os.Args[3]
	ctx := context.Background()
	// Kine's defaults.
	_, backend, err := sqlite.New(ctx, &sync.WaitGroup{}, &drivers.Config{
		DataSourceName:       file + "?" + sqlite.DefaultParams,
		ConnectionPoolConfig: generic.ConnectionPoolConfig{MaxIdle: 20},
		PollInterval:         time.Second,
		PollBatchSize:        500,
		CompactTimeout:       5 * time.Second,
		CompactMinRetain:     1000,
		CompactBatchSize:     1000,
	})
	check(err)
	check(backend.Start(ctx))
	bridge := server.New(backend, "http", 5*time.Second, "3.6.11")
	rpc := grpc.NewServer(grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}))
	bridge.Register(rpc)

	listener, err := net.Listen("tcp", address)
	check(err)
	go func() { check(rpc.Serve(listener)) }()

	// The k3s stand-in speaks only to etcd's JSON gateway.
	route("range", func(ctx context.Context, request *etcdserverpb.RangeRequest) (*etcdserverpb.RangeResponse, error) {
		request.Serializable = false
		return bridge.Range(ctx, request)
	})
	route("put", bridge.Put)
	route("deleterange", func(ctx context.Context, request *etcdserverpb.DeleteRangeRequest) (struct{}, error) {
		// Kine deletes a key only at its present revision, which k3s too reads first.
		_, stored, err := backend.Get(ctx, string(request.Key), 0, false)
		if err != nil || stored == nil {
			return struct{}{}, err
		}
		_, _, deleted, err := backend.Delete(ctx, stored.Key, stored.ModRevision)
		if err == nil && !deleted {
			err = errors.New("not deleted")
		}
		return struct{}{}, err
	})
	check(http.ListenAndServe(gatewayAddress, nil))
}

func route[Request, Response any](name string, handle func(context.Context, *Request) (Response, error)) {
	http.HandleFunc("/v3/kv/"+name, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var response Response
		err := json.NewDecoder(r.Body).Decode(&request)
		if err == nil {
			response, err = handle(r.Context(), &request)
		}
		if err != nil {
			w.WriteHeader(http.StatusInternalServerError)
			json.NewEncoder(w).Encode(map[string]string{"message": err.Error()})
			return
		}
		json.NewEncoder(w).Encode(response)
	})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
