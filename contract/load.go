package contract

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"contractgateway/internal/base/yamlfile"
)

// Warning is something in a file that is allowed but probably not intended.
type Warning struct {
	File string `json:"file"`
	// Line and Column are zero when the warning concerns the whole file.
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

// String returns the position and the message, on one line.
func (w Warning) String() string { return yamlfile.Place(w.File, w.Line, w.Column) + ": " + w.Message }

// Load reads the contract in a YAML or JSON file. The error has one line for each problem, with its position and a
// remedy. It wraps an *fs.PathError only when the file itself could not be read.
func Load(path string) (*Contract, []Warning, error) {
	file, err := parseFile(path)
	if err != nil {
		return nil, nil, err
	}
	return read(file, path, filepath.Dir(path))
}

// Parse is like Load, for a contract that is not on disk and so cannot refer to other files. The name is used in
// messages.
func Parse(name string, data []byte) (*Contract, []Warning, error) { return ParseIn("", name, data) }

// ParseIn is like Parse, but the contract may name schema files, by their paths from the folder dir.
func ParseIn(dir, name string, data []byte) (*Contract, []Warning, error) {
	file, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, nil, err
	}
	return read(file, name, dir)
}

// LoadAll reads the given files, and the .yaml, .yml and .json files at any depth in the given folders. In a folder it
// skips hidden entries, JSON Schemas, gateway.yaml and files that a contract names under `types`. It returns the
// contracts sorted by topic and version. If any file has errors, or two families overlap, it returns no contracts and
// the errors of every file.
func LoadAll(paths ...string) ([]*Contract, []Warning, error) {
	contracts, warnings, err := LoadValid(paths...)
	if err != nil {
		return nil, warnings, err
	}
	slices.SortFunc(contracts, func(a, b *Contract) int {
		return cmp.Or(strings.Compare(a.Topic, b.Topic), a.Version.Compare(b.Version))
	})
	return contracts, warnings, nil
}

// LoadValid is like [LoadAll], for a caller that continues despite errors. It returns the contracts
// of the valid files, unsorted, together with the errors of the other files.
func LoadValid(paths ...string) ([]*Contract, []Warning, error) {
	l := loader{visited: map[string]bool{}, files: map[identity]string{}, typeFiles: map[string]bool{}}
	for _, path := range paths {
		l.visit(path, true)
	}
	for _, failure := range l.failures {
		if failure.usesTypes || !l.typeFiles[failure.path] {
			l.errors = append(l.errors, failure.err)
		}
	}
	return l.contracts, l.warnings, errors.Join(distinct(l.errors, map[string]bool{})...)
}

// distinct flattens joined errors and drops repeats, since every contract reports the mistakes in the files that it shares.
func distinct(failures []error, seen map[string]bool) (kept []error) {
	for _, err := range failures {
		joined, isJoined := err.(interface{ Unwrap() []error })
		switch {
		case isJoined:
			kept = append(kept, distinct(joined.Unwrap(), seen)...)
		case !seen[err.Error()]:
			kept, seen[err.Error()] = append(kept, err), true
		}
	}
	return kept
}

// NamedTypes reports whether the text that the contract was read from has `types`, and
// returns the paths of the files that it names there.
func (c *Contract) NamedTypes() (files []string, used bool) {
	if !strings.Contains(c.source, "types") {
		return nil, false
	}
	file, err := yamlfile.Parse(c.File, []byte(c.source))
	if err != nil {
		return nil, false
	}
	return typeFilesOf(c.File, file.Root), file.Root.Get("types") != nil
}

func typeFilesOf(path string, root *yamlfile.Node) (files []string) {
	for _, item := range root.Get("types").List() {
		if item.Kind() == yamlfile.KindText {
			files = append(files, filepath.Join(filepath.Dir(path), filepath.FromSlash(item.Name())))
		}
	}
	return files
}

func parseFile(path string) (*yamlfile.File, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return yamlfile.Parse(path, data)
}

type identity struct {
	topic   string
	version Version
}

type loader struct {
	// visited holds resolved paths, so that symbolic links neither loop nor load a file twice.
	visited   map[string]bool
	files     map[identity]string
	contracts []*Contract
	warnings  []Warning
	errors    []error
	// failures holds the files that are no valid contracts. Those in typeFiles, which a contract names under `types`, need not be.
	failures  []failure
	typeFiles map[string]bool
}

type failure struct {
	path string
	err  error
	// usesTypes marks a contract that names files of types. It is not one of them, even if it names itself.
	usesTypes bool
}

// visit loads the file or folder at path. A file that the caller named must be a contract, but a file that was found in
// a folder may be something else.
func (l *loader) visit(path string, named bool) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		if named || contractName(path) {
			l.errors = append(l.errors, err)
		}
	case info.IsDir():
		if l.firstVisit(path) {
			l.visitFolder(path)
		}
	case named || info.Mode().IsRegular() && contractName(path):
		if l.firstVisit(path) {
			l.visitFile(path, named)
		}
	}
}

func resolved(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path
}

func (l *loader) firstVisit(path string) bool {
	path = resolved(path)
	first := !l.visited[path]
	l.visited[path] = true
	return first
}

func (l *loader) visitFolder(path string) {
	entries, err := os.ReadDir(path)
	if err != nil {
		l.errors = append(l.errors, err)
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			l.visit(filepath.Join(path, entry.Name()), false)
		}
	}
}

func (l *loader) visitFile(path string, named bool) {
	file, err := parseFile(path)
	if err != nil {
		l.errors = append(l.errors, err)
		return
	}
	if !named && otherKind(path, file.Root) {
		return
	}
	typeFiles := typeFilesOf(path, file.Root)
	for _, name := range typeFiles {
		l.typeFiles[resolved(name)] = true
	}
	c, warnings, err := read(file, path, filepath.Dir(path))
	if err != nil {
		l.failures = append(l.failures, failure{resolved(path), err, typeFiles != nil && hasAny(file.Root, "topic")})
		return
	}
	id := identity{c.Topic, c.Version}
	if first, taken := l.files[id]; taken {
		file.Root.Get("version").Fail(fmt.Sprintf("version %s of `%s` is also in %s", c.Version, c.Topic, first),
			"remove one file, or give it a new version")
		l.errors = append(l.errors, file.Err())
		return
	}
	if err := c.CheckFamily(l.contracts); err != nil {
		l.errors = append(l.errors, err)
		return
	}
	l.files[id] = path
	l.contracts = append(l.contracts, c)
	l.warnings = append(l.warnings, warnings...)
}

func contractName(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// otherKind reports whether a file is clearly not a contract. A file with any key that only contracts have counts as a
// contract, so that a broken contract is never skipped.
func otherKind(path string, root *yamlfile.Node) bool {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return looksLikeSchema(root) || !hasContractKey(root) && (name == "gateway" || strings.HasSuffix(name, ".schema"))
}

func looksLikeSchema(root *yamlfile.Node) bool {
	return !hasContractKey(root) && hasAny(root,
		"$schema", "$id", "$ref", "$defs", "definitions", "type", "properties", "allOf", "anyOf", "oneOf", "enum", "const")
}

func looksLikeODCS(root *yamlfile.Node) bool {
	return !hasAny(root, "topic") && hasAny(root, "apiVersion") && hasAny(root, "kind")
}

func looksLikeConfig(root *yamlfile.Node) bool {
	return !hasContractKey(root) && hasAny(root, "kafka", "proxy", "registry", "default_owner", "defaults", "overrides")
}

func looksLikeTypes(root *yamlfile.Node) bool {
	if root.Kind() != yamlfile.KindMap || hasAny(root, contractKeys...) {
		return false
	}
	return slices.ContainsFunc(root.Entries(), func(entry *yamlfile.Node) bool { return hasAny(entry, "type") })
}

func hasContractKey(root *yamlfile.Node) bool {
	return hasAny(root, "topic", "fields", "schema", "freshness", "events")
}

func hasAny(n *yamlfile.Node, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return n.Get(key) != nil })
}
