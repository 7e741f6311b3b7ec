package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v2"
)

const (
	objectSetPrefix     = "objectset.rio.cattle.io/"
	ownerNameAnnotation = objectSetPrefix + "owner-name"
	addonKind           = "k3s.cattle.io/v1, Kind=Addon"
)

// addon is one file of server/manifests.
type addon struct {
	name, file, checksum string
	objects              []object
}

func readAddon(file string) (addon, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return addon{}, err
	}
	name, _, _ := strings.Cut(filepath.Base(file), ".")
	read := addon{name: name, file: file, checksum: sha256Hex(content)}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document any
		if err := decoder.Decode(&document); err == io.EOF {
			return read, nil
		} else if err != nil {
			return addon{}, fmt.Errorf("failed to process %s: %w", file, err)
		}
		if manifest, isObject := withTextKeys(document).(object); isObject {
			read.objects = append(read.objects, manifest)
		}
	}
}

// withTextKeys turns what the YAML decoder gives into what the JSON encoder takes.
func withTextKeys(value any) any {
	switch value := value.(type) {
	case map[any]any:
		converted := object{}
		for key, item := range value {
			converted[fmt.Sprint(key)] = withTextKeys(item)
		}
		return converted
	case []any:
		for i, item := range value {
			value[i] = withTextKeys(item)
		}
	}
	return value
}

func (a addon) record() object {
	return object{
		"apiVersion": "k3s.cattle.io/v1", "kind": "Addon",
		"metadata": object{"name": a.name, "namespace": "kube-system"},
		"spec":     object{"source": a.file, "checksum": a.checksum},
	}
}

// marked adds the label and the annotations by which k3s's deploy controller knows its objects.
func (a addon) marked(manifest object) object {
	annotations := section(manifest, "metadata", "annotations")
	maps.Copy(annotations, object{
		objectSetPrefix + "id":              "",
		objectSetPrefix + "owner-gvk":       addonKind,
		ownerNameAnnotation:                 a.name,
		objectSetPrefix + "owner-namespace": "kube-system",
	})
	hash := sha1.Sum([]byte(addonKind + a.name + "kube-system"))
	section(manifest, "metadata", "labels")[objectSetPrefix+"hash"] = fmt.Sprintf("%x", hash)

	var applied bytes.Buffer
	packer := gzip.NewWriter(&applied)
	check(json.NewEncoder(packer).Encode(manifest))
	check(packer.Close())
	annotations[objectSetPrefix+"applied"] = base64.RawStdEncoding.EncodeToString(applied.Bytes())
	return manifest
}
