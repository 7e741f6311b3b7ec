package main

import "net/http"

// adminAPI is for tests: the API without its key, and what an admin has by other ways.
func (t *tailnet) adminAPI() http.Handler {
	mux := t.gateway(map[string]methods{
		"/admin/secrets":        {"GET": t.listSecrets},
		"/admin/auto-approvers": {"PUT": t.setAutoApprovers},
	})
	mux.Handle("/api/", t.api())
	return mux
}

func (t *tailnet) listSecrets(*http.Request) (object, error) {
	return object{"apiKey": t.apiKey, "preAuthKeys": each(t.keys, wholeKeyJSON)}, nil
}

func (t *tailnet) setAutoApprovers(r *http.Request) (object, error) {
	routes, err := readRoutes(r)
	if err != nil {
		return nil, err
	}
	t.autoApproved = routes
	for _, d := range t.devices {
		t.autoApprove(d)
	}
	return object{}, nil
}
