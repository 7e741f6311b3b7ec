package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// Headscale's REST API is gRPC behind grpc-gateway. This file has that gateway's manners.

type object = map[string]any

// rpcError is a gRPC status. Any other error is sent with the code Unknown.
type rpcError struct {
	code, httpStatus int
	message          string
}

func (e rpcError) Error() string { return e.message }

func invalidArgument(format string, args ...any) error {
	return rpcError{3, http.StatusBadRequest, fmt.Sprintf(format, args...)}
}
func notFound(message string) error { return rpcError{5, http.StatusNotFound, message} }
func internal(message string) error { return rpcError{13, http.StatusInternalServerError, message} }

var errWrongMethod = rpcError{12, http.StatusNotImplemented, "Method Not Allowed"}

type call func(*http.Request) (object, error)

// methods has the calls of one path.
type methods map[string]call

func (t *tailnet) gateway(paths map[string]methods) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { respond(w, r, nil, notFound("Not Found")) })
	for path, calls := range paths {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			var answer object
			var err error
			switch run := calls[r.Method]; {
			case run == nil:
				err = errWrongMethod
			case r.Method == http.MethodGet:
				t.read(func() { answer, err = run(r) })
			default:
				t.change(func() { answer, err = run(r) })
			}
			respond(w, r, answer, err)
		})
	}
	return mux
}

func respond(w http.ResponseWriter, r *http.Request, answer object, err error) {
	status := http.StatusOK
	if err != nil {
		failure := rpcError{2, http.StatusInternalServerError, err.Error()}
		errors.As(err, &failure)
		status, answer = failure.httpStatus, object{"code": failure.code, "message": failure.message, "details": []any{}}
	}
	log.Printf("%s %s %d", r.Method, r.URL, status)
	writeJSON(w, status, answer)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	json.NewEncoder(w).Encode(value)
}

// readBody fills the targets from the fields of their names, and ignores all other fields.
func readBody(r *http.Request, targets object) error {
	var fields map[string]json.RawMessage
	if err := json.NewDecoder(r.Body).Decode(&fields); err != nil && err != io.EOF {
		return invalidArgument("%v", err)
	}
	for name, target := range targets {
		for _, spelling := range spellings(name) {
			if value, isGiven := fields[spelling]; isGiven && json.Unmarshal(value, target) != nil {
				return invalidArgument("proto: invalid value for field %s: %s", name, value)
			}
		}
	}
	return nil
}

// readQuery parses a parameter, and gives the zero value without one.
func readQuery[T any](r *http.Request, name string, parse func(string) (T, error)) (value T, err error) {
	for _, spelling := range spellings(name) {
		if query := r.URL.Query(); query.Has(spelling) {
			if value, err = parse(query.Get(spelling)); err != nil {
				return value, invalidArgument("parsing field %q: %v", spelling, err)
			}
		}
	}
	return value, nil
}

var capital = regexp.MustCompile("[A-Z]")

// spellings gives a field's name in camelCase and in snake_case.
func spellings(name string) []string {
	return []string{name, strings.ToLower(capital.ReplaceAllString(name, "_$0"))}
}

// numericID is read from a JSON number or a string of digits.
type numericID uint64

func (id *numericID) UnmarshalJSON(value []byte) error {
	if string(value) == "null" {
		return nil
	}
	number, err := parseID(strings.Trim(string(value), `"`))
	*id = numericID(number)
	return err
}

func parseID(text string) (uint64, error) { return strconv.ParseUint(text, 10, 64) }
