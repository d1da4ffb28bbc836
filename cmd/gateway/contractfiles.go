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

// openFolder makes the folder that contracts are to be written to, and returns those that it has.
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

// sameVersion finds the contract with c's topic and version, or else nil.
func sameVersion(contracts []*contract.Contract, c *contract.Contract) *contract.Contract {
	for _, other := range contracts {
		if other.Topic == c.Topic && other.Version == c.Version {
			return other
		}
	}
	return nil
}

// freeName gives a name that is not taken, hidden or too long for a file.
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

// writeContract replaces a file in one step, since a gateway may be watching
// it. A link stays a link, and a .json file stays JSON.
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
	replaced, _ := os.Stat(path) // Without a file there is nothing to keep.
	if replaced != nil {
		mode = replaced.Mode().Perm()
	}
	draft := filepath.Join(filepath.Dir(path), fmt.Sprintf(".gateway-%d", os.Getpid()))
	defer os.Remove(draft)
	if err := os.WriteFile(draft, text, mode); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if replaced != nil {
		_ = os.Chmod(draft, mode) // This undoes the umask, on a file system that has modes.
	}
	return os.Rename(draft, path)
}
