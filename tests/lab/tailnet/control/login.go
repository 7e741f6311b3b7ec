package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"tailscale.com/tailcfg"
	"tailscale.com/types/key"
)

// serveLogin answers a login, a logout, or a daemon that has restarted.
func (s session) serveLogin(ctx context.Context, w http.ResponseWriter, request tailcfg.RegisterRequest) {
	if request.Followup != "" {
		// The device waits for someone to open its login page, which nobody does.
		<-ctx.Done()
		return
	}
	var response tailcfg.RegisterResponse
	s.change(func() {
		var err error
		if response, err = s.judge(request); err != nil {
			log.Printf("refused a login: %v", err)
			response.Error = err.Error()
		}
	})
	if response.MachineAuthorized {
		// Each node key is a node of its own to the test server, whose ids are replaced on the way out.
		request.OldNodeKey = key.NodePublic{}
		s.forward(ctx, httptest.NewRecorder(), "/machine/register", request)
	}
	writeJSON(w, http.StatusOK, response)
}

func (s session) judge(request tailcfg.RegisterRequest) (response tailcfg.RegisterResponse, err error) {
	known := s.deviceWithKey(request.NodeKey)
	isLogout := !request.Expiry.IsZero() && request.Expiry.Before(time.Now())
	switch {
	case known != nil && known.machine != s.machine:
		err = errors.New("node exists with a different machine key")
	case known != nil && isLogout:
		known.expiry = time.Now()
		if known.authKey.ephemeral {
			s.removeDevice(known)
		}
		response.NodeKeyExpired = true
	case request.Auth != nil && request.Auth.AuthKey != "":
		return s.admit(request)
	case known == nil:
		response.AuthURL = s.control.BaseURL() + "/register/" + randomText(24)
	case known.isExpired():
		response.NodeKeyExpired = true
	default:
		response = welcome(known)
	}
	return response, err
}

// admit judges a pre-auth key. A machine that its owner already has stays the same device.
func (s session) admit(request tailcfg.RegisterRequest) (refused tailcfg.RegisterResponse, err error) {
	authKey := find(s.keys, func(k *preAuthKey) bool { return k.secret == request.Auth.AuthKey })
	if authKey == nil {
		return refused, errors.New("invalid pre auth key")
	}
	d := find(s.devices, func(d *device) bool { return d.machine == s.machine && d.owner == authKey.owner() })
	if tags := request.Hostinfo.RequestTags; d == nil && len(tags) > 0 {
		return refused, fmt.Errorf("requested tags %v are invalid or not permitted", tags)
	}
	// A device that is logged in may repeat its login with a key that is spent.
	isRepeat := d != nil && d.nodeKey == request.NodeKey && !d.isExpired()
	if err := authKey.spend(); err != nil && !isRepeat {
		return refused, err
	}
	if d == nil {
		d = s.addDevice(s.machine, authKey)
	}
	d.nodeKey, d.authKey, d.expiry, d.lastSeen = request.NodeKey, authKey, request.Expiry, time.Now()
	s.takeReport(d, request.Hostinfo.View())
	return welcome(d), nil
}

func welcome(d *device) tailcfg.RegisterResponse {
	return tailcfg.RegisterResponse{
		MachineAuthorized: true,
		User:              tailcfg.User{ID: tailcfg.UserID(d.owner.id), DisplayName: d.owner.name},
		Login:             tailcfg.Login{ID: tailcfg.LoginID(d.owner.id), LoginName: d.owner.name},
	}
}
