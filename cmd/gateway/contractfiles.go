package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/yamlfile"
)

// loadContracts is contract.LoadAll, with a hint for a path that cannot be read.
func loadContracts(paths ...string) ([]*contract.Contract, []contract.Warning, error) {
	contracts, warnings, err := contract.LoadAll(paths...)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		err = hint.With(err, "name contract files, or folders that hold them")
	}
	return contracts, warnings, err
}

func noContractIn(paths ...string) error {
	return hint.With(fmt.Errorf("no contract in %s", strings.Join(paths, ", ")), "a contract's name ends in .yaml, .yml or .json")
}

// openFolder creates an output folder if necessary, and returns the contracts that are already in it.
func openFolder(dir string) ([]*contract.Contract, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, hint.With(err, "name a folder that you may write to")
	}
	existing, _, err := contract.LoadAll(dir)
	if err != nil {
		return nil, hint.With(err, "nothing was written; correct or remove the file, or name an empty folder")
	}
	return existing, nil
}

// sameVersion returns the contract that has the same topic and version as c, or nil.
func sameVersion(contracts []*contract.Contract, c *contract.Contract) *contract.Contract {
	for _, other := range contracts {
		if other.Topic == c.Topic && other.Version == c.Version {
			return other
		}
	}
	return nil
}

// freeName returns an unused path in dir for a contract. The file's name is never hidden or too long.
func freeName(dir string, c *contract.Contract) string {
	const longest = 200
	topic := c.Topic[:min(len(c.Topic), longest)]
	if strings.HasPrefix(topic, ".") {
		topic = "_" + topic
	}
	for suffix, n := "", 2; ; suffix, n = fmt.Sprintf("-%d", n), n+1 {
		path := filepath.Join(dir, topic+".v"+c.Version.String()+suffix+".yaml")
		if _, err := os.Lstat(path); err != nil {
			return path
		}
	}
}

// writeContract replaces a file atomically, because a gateway may be watching it.
// It follows a symbolic link, keeps the permissions, and writes JSON to a .json file.
func writeContract(path, source string) error {
	text := []byte(source)
	if strings.EqualFold(filepath.Ext(path), ".json") && !json.Valid(text) {
		file, err := yamlfile.Parse(path, text)
		if err != nil {
			return err
		}
		var indented bytes.Buffer
		if err := json.Indent(&indented, file.Root.JSON(), "", "  "); err != nil {
			return err
		}
		text = append(indented.Bytes(), '\n')
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := os.FileMode(0o666)
	replaced, _ := os.Stat(path) // A new file has no permissions to keep.
	if replaced != nil {
		mode = replaced.Mode().Perm()
	}
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".gateway-%d", os.Getpid()))
	defer os.Remove(temporary)
	if err := os.WriteFile(temporary, text, mode); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if replaced != nil {
		_ = os.Chmod(temporary, mode) // Restore the bits that the umask removed. Some file systems have no modes.
	}
	return os.Rename(temporary, path)
}
