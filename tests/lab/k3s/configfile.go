package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v2"
)

const defaultConfigFile = "/etc/rancher/k3s/config.yaml"

type setting struct {
	key    string
	values []string
}

// readConfigFiles merges config.yaml and config.yaml.d. It reads YAML 1.1, as k3s does, so an
// unquoted 0644 becomes 420 and an unquoted yes becomes true.
func readConfigFiles(path string) ([]setting, error) {
	var files []string
	if exists(path) {
		files = append(files, path)
	}
	dropIns, _ := os.ReadDir(path + ".d")
	for _, entry := range dropIns {
		if extension := strings.ToLower(filepath.Ext(entry.Name())); !entry.IsDir() && (extension == ".yaml" || extension == ".yml") {
			files = append(files, filepath.Join(path+".d", entry.Name()))
		}
	}
	if len(files) == 0 && path != defaultConfigFile {
		return nil, fmt.Errorf("stat %s: no such file or directory", path)
	}

	var settings []setting
	for _, file := range files {
		var document yaml.MapSlice
		if err := yaml.Unmarshal(must(os.ReadFile(file)), &document); err != nil {
			return nil, err
		}
		for _, item := range document {
			key, appends := strings.CutSuffix(fmt.Sprint(item.Key), "+")
			index := slices.IndexFunc(settings, func(s setting) bool { return s.key == key })
			switch values := asTexts(item.Value); {
			case index < 0:
				settings = append(settings, setting{key, values})
			case appends:
				settings[index].values = append(settings[index].values, values...)
			default:
				settings[index].values = values
			}
		}
	}
	return settings, nil
}

func asTexts(value any) []string {
	switch value := value.(type) {
	case nil:
		return []string{""}
	case []any:
		var texts []string
		for _, item := range value {
			texts = append(texts, strings.TrimSpace(fmt.Sprint(item)))
		}
		return texts
	default:
		return []string{strings.TrimSpace(fmt.Sprint(value))}
	}
}
