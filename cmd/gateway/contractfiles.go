package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// withSiblings adds the other versions that lie beside each contract with a sunset, so
// that one file can be checked alone although its successor is in the next file.
func withSiblings(contracts []*contract.Contract) []*contract.Contract {
	all, folders := slices.Clone(contracts), map[string][]*contract.Contract{}
	for _, c := range contracts {
		if c.Sunset.IsZero() {
			continue
		}
		dir := filepath.Dir(c.File)
		if folders[dir] == nil {
			folders[dir] = validContractsIn(dir)
		}
		for _, sibling := range folders[dir] {
			if sibling.Topic == c.Topic && sameVersion(all, sibling) == nil {
				all = append(all, sibling)
			}
		}
	}
	return all
}

// validContractsIn returns the contracts that load from a folder's own files. It ignores every other file.
func validContractsIn(dir string) []*contract.Contract {
	var paths []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, path := strings.ToLower(entry.Name()), filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && name[0] != '.' && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) {
			paths = append(paths, path)
		}
	}
	contracts, _, _ := contract.LoadValid(paths...)
	return contracts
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

// freeName returns an unused path in dir for a contract. The file's name is never hidden or too long, and has no wildcard.
func freeName(dir string, c *contract.Contract) string {
	const longest = 200
	topic := strings.NewReplacer("*", "ALL", "?", "ANY", "[^", "NOT-", "[", "", "]", "").Replace(c.Topic)
	topic = topic[:min(len(topic), longest)]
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
