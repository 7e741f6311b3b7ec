package local

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gobwas/glob"
	"github.com/pulumi/pulumi-go-provider/infer/types"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

func collectAssets(dir string, patterns []string) (*map[string]*types.AssetOrArchive, error) {
	assets := map[string]*types.AssetOrArchive{}
	err := eachMatch(dir, patterns, func(name string, file *resource.Asset) {
		assets[name] = &types.AssetOrArchive{Asset: file}
	})
	return &assets, err
}

func collectArchive(dir string, patterns []string) (*resource.Archive, error) {
	members := map[string]any{}
	err := eachMatch(dir, patterns, func(name string, file *resource.Asset) { members[name] = file })
	if err != nil {
		return nil, err
	}
	return resource.NewAssetArchive(members)
}

// eachMatch visits the files below dir whose last matching pattern does not begin with "!".
func eachMatch(dir string, patterns []string, visit func(name string, file *resource.Asset)) error {
	type rule struct {
		glob.Glob
		excludes bool
	}
	var rules []rule
	for _, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		matcher, err := glob.Compile(pattern, '/')
		if err != nil {
			return err
		}
		rules = append(rules, rule{matcher, excludes})
	}

	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		wanted := false
		for _, rule := range rules {
			if rule.Match(name) {
				wanted = !rule.excludes
			}
		}
		if !wanted {
			return nil
		}
		file, err := resource.NewPathAsset(filepath.Join(dir, name))
		if err == nil {
			visit(name, file)
		}
		return err
	})
}
