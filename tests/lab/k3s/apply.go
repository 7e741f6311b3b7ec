package main

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

// section returns the mapping at a path of keys, and makes it if it is missing.
func section(parent object, keys ...string) object {
	for _, key := range keys {
		if _, present := parent[key].(object); !present {
			parent[key] = object{}
		}
		parent = parent[key].(object)
	}
	return parent
}

func nameOf(manifest object) string { return fmt.Sprint(section(manifest, "metadata")["name"]) }

// apply creates an object, or sets the manifest's fields back and leaves all others as they are.
func (s *server) apply(manifest object) error {
	collection, err := s.collectionOf(manifest)
	if err != nil {
		return err
	}
	path := collection + "/" + nameOf(manifest) + "?force=true&fieldManager=deploy@" + s.node.Name
	return s.api.patch(path, applyPatch(manifest))
}

func (s *server) collectionOf(manifest object) (string, error) {
	groupVersion := fmt.Sprint(manifest["apiVersion"])
	path := "/apis/" + groupVersion
	if groupVersion == "v1" {
		path = "/api/v1"
	}
	var served struct {
		Resources []struct {
			Name, Kind string
			Namespaced bool
		}
	}
	if err := ignoring(http.StatusNotFound, s.api.get(path, &served)); err != nil {
		return "", err
	}
	for _, resource := range served.Resources {
		if resource.Kind != manifest["kind"] || strings.Contains(resource.Name, "/") {
			continue
		}
		if resource.Namespaced {
			namespace, _ := section(manifest, "metadata")["namespace"].(string)
			path += "/namespaces/" + cmp.Or(namespace, "default")
		}
		return path + "/" + resource.Name, nil
	}
	return "", fmt.Errorf("the server has no kind %v in %s", manifest["kind"], groupVersion)
}
