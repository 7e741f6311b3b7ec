package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const zipSuffix = ".zip"

// replaceWithZip returns the path of the archive.
func replaceWithZip(path string) string {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	must(must(archive.Create(filepath.Base(path))).Write(must(os.ReadFile(path))))
	check(archive.Close())
	check(os.Remove(path))
	return writePrivate(path+zipSuffix, content.Bytes())
}

// unzip puts an archive's only file beside it, and returns that file's path.
func unzip(path string) (string, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	if len(archive.File) != 1 {
		return "", zip.ErrFormat
	}
	content, err := fs.ReadFile(archive, archive.File[0].Name)
	if err != nil {
		return "", err
	}
	return writePrivate(strings.TrimSuffix(path, zipSuffix), content), nil
}
