// Command dist builds the release archives and their checksums, for `make dist`,
// which also gives it the compiler's settings. It runs from the module's root.
//
// It writes the archives itself because GNU's and macOS's tar share no options
// that fix order, owners and times.
package main

import (
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"
)

const (
	outDir = "dist"
	host   = runtime.GOOS + "/" + runtime.GOARCH
)

var (
	// A version goes into file names and the linker's flags.
	validVersion  = regexp.MustCompile(`^\w[\w.+-]*$`)
	validPlatform = regexp.MustCompile(`^(linux|darwin)/(amd64|arm64)$`)
)

func main() {
	version := flag.String("version", "", "the release's name (default: the tag or commit, as Go records it)")
	flag.Parse()
	if err := run(*version, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func checkArguments(version string, platforms []string) error {
	if version != "" && !validVersion.MatchString(version) {
		return fmt.Errorf("VERSION is %q; write it like v1.2.0", version)
	}
	if len(platforms) == 0 {
		return errors.New("PLATFORMS is empty; write it like 'linux/amd64 darwin/arm64'")
	}
	for _, platform := range platforms {
		if !validPlatform.MatchString(platform) {
			return fmt.Errorf("PLATFORMS has %q; use linux/amd64, linux/arm64, darwin/amd64 or darwin/arm64, with spaces between", platform)
		}
	}
	return nil
}

func run(stamp string, platforms []string) error {
	if err := checkArguments(stamp, platforms); err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "gateway-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	// The host's own binary says what was built, and prints the completion scripts.
	own, err := build(work, host, stamp)
	if err != nil {
		return err
	}
	version, committed, err := identify(own, stamp)
	if err != nil {
		return err
	}
	common, err := commonFiles(own)
	if err != nil {
		return err
	}
	archives := map[string][]byte{}
	for _, platform := range platforms {
		path, err := build(work, platform, stamp)
		if err != nil {
			return err
		}
		binary, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		name := "gateway_" + version + "_" + strings.ReplaceAll(platform, "/", "_")
		if archives[name+".tar.gz"], err = pack(name, committed, append([]file{{"gateway", 0o755, binary}}, common...)); err != nil {
			return err
		}
	}
	return publish(outDir, archives)
}

// build returns the path of a platform's binary, which it links only once.
func build(work, platform, stamp string) (string, error) {
	path := filepath.Join(work, platform, "gateway")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	fmt.Println("building for", platform)
	system, processor, _ := strings.Cut(platform, "/")
	cmd := exec.Command("go", "build", "-buildvcs=auto", "-ldflags", "-s -w -X main.version="+stamp, "-o", path, "./cmd/gateway")
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+processor), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("build for %s: %w", platform, err)
	}
	return path, nil
}

// identify returns a binary's version and its commit's time, or 1970 outside git.
func identify(binary, stamp string) (version string, committed time.Time, err error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", committed, err
	}
	version = stamp
	if version == "" {
		version = info.Main.Version
	}
	if !validVersion.MatchString(version) {
		return "", committed, errors.New("this is no git checkout, so the version is unknown; name it, as in `make dist VERSION=v1.2.0`")
	}
	committed = time.Unix(0, 0)
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			committed, err = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return version, committed, err
}

// commonFiles returns what every archive holds beside its binary.
func commonFiles(gateway string) ([]file, error) {
	var files []file
	for _, name := range []string{"LICENSE", "README.md"} {
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, 0o644, text})
	}
	for _, script := range []struct{ shell, name string }{{"bash", "gateway.bash"}, {"zsh", "_gateway"}, {"fish", "gateway.fish"}} {
		cmd := exec.Command(gateway, "completion", script.shell)
		cmd.Stderr = os.Stderr
		text, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("gateway completion %s: %w", script.shell, err)
		}
		files = append(files, file{"completions/" + script.name, 0o644, text})
	}
	return files, nil
}
