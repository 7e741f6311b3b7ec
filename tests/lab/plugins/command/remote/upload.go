package remote

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/pkg/sftp"
)

// uploader writes as the login user, with the server's default file modes.
type uploader struct{ files *sftp.Client }

type entryKind int

const (
	absent entryKind = iota
	file
	folder
)

func (u uploader) kindOf(target string) (entryKind, error) {
	switch info, err := u.files.Stat(target); {
	case errors.Is(err, fs.ErrNotExist):
		return absent, nil
	case err != nil:
		return absent, fmt.Errorf("failed to stat remote path %s: %w", target, err)
	case info.IsDir():
		return folder, nil
	default:
		return file, nil
	}
}

func (u uploader) putText(text, target string) error {
	kind, err := u.kindOf(target)
	if err != nil {
		return err
	}
	if kind == folder {
		return fmt.Errorf(
			"remote path %s is a directory; when using a text asset, remotePath must be a file path", target)
	}
	return u.write(strings.NewReader(text), target)
}

// putPath puts a folder inside target, or only its content if source ends in a slash.
// It puts a file inside target if that is a folder, and otherwise at target.
func (u uploader) putPath(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	kind, err := u.kindOf(target)
	if err != nil {
		return err
	}
	inside := path.Join(target, path.Base(source))
	switch {
	case info.IsDir() && strings.HasSuffix(source, "/"):
		return u.putTree(source, target)
	case info.IsDir():
		return u.putTree(source, inside)
	case kind == folder:
		return u.putFile(source, inside)
	default:
		return u.putFile(source, target)
	}
}

func (u uploader) putTree(source, target string) error {
	return fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return u.makeFolder(path.Join(target, name))
		default:
			return u.putFile(path.Join(source, name), path.Join(target, name))
		}
	})
}

func (u uploader) makeFolder(target string) error {
	kind, err := u.kindOf(target)
	if err != nil {
		return err
	}
	if kind == file {
		return fmt.Errorf("remote path %s exists but is not a directory", target)
	}
	if err := u.files.MkdirAll(target); err != nil {
		return fmt.Errorf("failed to create remote directory %s: %w", target, err)
	}
	return nil
}

func (u uploader) putFile(source, target string) error {
	content, err := os.Open(source)
	if err != nil {
		return err
	}
	defer content.Close()
	return u.write(content, target)
}

func (u uploader) write(content io.Reader, target string) error {
	if err := u.files.MkdirAll(path.Dir(target)); err != nil {
		return fmt.Errorf("failed to create parent directories for %s: %w", target, err)
	}
	written, err := u.files.Create(target)
	if err != nil {
		return fmt.Errorf("failed to create remote file %s: %w", target, err)
	}
	defer written.Close()
	if _, err := written.ReadFrom(content); err != nil {
		return fmt.Errorf("failed to write to remote path %s: %w", target, err)
	}
	return nil
}
