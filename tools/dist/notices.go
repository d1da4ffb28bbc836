package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const noticesName = "THIRD-PARTY-NOTICES.txt"

var (
	// Every module must have a file that matches licenceFile in its root folder.
	licenceFile = regexp.MustCompile(`(?i)licen[cs]e|^copying`)
	noticeFile  = regexp.MustCompile(`(?i)^(notice|copyright|patents)`)
)

// linkedPackage is the part of the output of `go list -json` that notices need.
type linkedPackage struct {
	Dir string `json:"Dir"`
	// Root is the folder of the package's module, or GOROOT for the standard library.
	Root string `json:"Root"`
	// Module is nil for the standard library.
	Module *module `json:"Module"`
}

type module struct {
	Path    string `json:"Path"`
	Version string `json:"Version"`
	Main    bool   `json:"Main"`
}

// notices returns the third-party notices for the gateway's binary on one platform.
func notices(platform string) ([]byte, error) {
	listed, err := goCommand(platform, "list", "-deps", "-json=Dir,Root,Module", gatewayPackage).Output()
	if err != nil {
		return nil, fmt.Errorf("list the packages for %s: %w", platform, err)
	}
	var packages []linkedPackage
	for decoder := json.NewDecoder(bytes.NewReader(listed)); decoder.More(); {
		var p linkedPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return noticesOf(packages)
}

// noticesOf joins the licence and notice files that cover packages, sorted by
// module and file name. It leaves out the gateway's own module.
func noticesOf(packages []linkedPackage) ([]byte, error) {
	paths := map[string]string{} // The key is the heading to print above the file.
	for _, p := range packages {
		source := "Go " + runtime.Version()
		if p.Module != nil {
			if p.Module.Main {
				continue
			}
			source = p.Module.Path + " " + p.Module.Version
		}
		names, err := coveringFiles(p)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		for _, name := range names {
			paths[source+": "+name] = filepath.Join(p.Root, name)
		}
	}
	joined := []byte("Contract Gateway includes the third-party software that is named below.\n")
	rule := strings.Repeat("=", 80)
	for _, heading := range slices.Sorted(maps.Keys(paths)) {
		text, err := os.ReadFile(paths[heading])
		if err != nil {
			return nil, err
		}
		joined = fmt.Appendf(joined, "\n%s\n%s\n%s\n\n%s\n", rule, heading, rule, text)
	}
	return joined, nil
}

// coveringFiles lists the licence and notice files in a package's folder and in
// each folder above it, up to p.Root. The names are relative to p.Root.
func coveringFiles(p linkedPackage) (names []string, err error) {
	dir, err := filepath.Rel(p.Root, p.Dir)
	if err != nil {
		return nil, err
	}
	for ; ; dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(filepath.Join(p.Root, dir))
		if err != nil {
			return nil, err
		}
		licensed := false
		for _, entry := range entries {
			name := entry.Name()
			if !entry.IsDir() && path.Ext(name) != ".go" && (licenceFile.MatchString(name) || noticeFile.MatchString(name)) {
				names = append(names, path.Join(filepath.ToSlash(dir), name))
				licensed = licensed || licenceFile.MatchString(name)
			}
		}
		if dir == "." && !licensed {
			return nil, fmt.Errorf("%s has no LICENSE or COPYING file, and a release must include that text", p.Root)
		}
		if dir == "." {
			return names, nil
		}
	}
}
