package main

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

type object = map[string]any

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readText returns a file's trimmed content, or "" when there is no such file.
func readText(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

func writeFile(path string, content []byte, mode os.FileMode) string {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path+".tmp", content, mode))
	check(os.Chmod(path+".tmp", mode))
	check(os.Rename(path+".tmp", path))
	return path
}

func writePrivate(path string, content []byte) string { return writeFile(path, content, 0o600) }

func writeJSON(path string, value any) string {
	return writePrivate(path, must(json.MarshalIndent(value, "", "  ")))
}

// remembered returns a file's content, first writing the given value if there is none.
func remembered(path, initial string) string {
	if readText(path) == "" {
		writePrivate(path, []byte(initial+"\n"))
	}
	return readText(path)
}

func randomHex(length int) string {
	bytes := make([]byte, length/2)
	must(rand.Read(bytes))
	return hex.EncodeToString(bytes)
}

func sha256Hex(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func replaceWithLink(path, target string) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.RemoveAll(path))
	check(os.Symlink(target, path))
}
