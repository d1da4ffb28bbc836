// Command dist builds the release archives and their checksums. `make dist` runs
// it from the module's root, with the compiler's settings in the environment.
// The Dockerfile runs it with -notices, to get the image's third-party notices.
//
// It writes the archives itself because GNU tar and macOS tar have no options in
// common for fixing the order, owners and times of files.
package main

import (
	"cmp"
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
	gatewayPackage = "contractgateway/cmd/gateway"
	outDir         = "dist"
	host           = runtime.GOOS + "/" + runtime.GOARCH
)

var (
	// The version is used in file names and linker flags, so it must have no spaces or slashes.
	validVersion  = regexp.MustCompile(`^\w[\w.+-]*$`)
	validPlatform = regexp.MustCompile(`^(linux|darwin)/(amd64|arm64)$`)
)

func main() {
	version := flag.String("version", "", "the release's name (default: the tag or commit, as Go records it)")
	noticesFor := flag.String("notices", "", "only print the third-party notices for this platform, such as linux/amd64")
	flag.Parse()
	var err error
	if *noticesFor != "" {
		err = printNotices(*noticesFor)
	} else {
		err = run(*version, flag.Args())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func printNotices(platform string) error {
	text, err := notices(platform)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(text)
	return err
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

	// The binary for this machine supplies the version and the completion scripts.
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
		thirdParty, err := notices(platform)
		if err != nil {
			return err
		}
		files := append([]file{{"gateway", 0o755, binary}, {noticesName, 0o644, thirdParty}}, common...)
		name := "gateway_" + version + "_" + strings.ReplaceAll(platform, "/", "_")
		if archives[name+".tar.gz"], err = pack(name, committed, files); err != nil {
			return err
		}
	}
	return publish(outDir, archives)
}

// build returns the path of a platform's binary, and builds it unless it is already in work.
func build(work, platform, stamp string) (string, error) {
	path := filepath.Join(work, platform, "gateway")
	_, err := os.Stat(path)
	if err == nil {
		return path, nil
	}
	fmt.Println("building for", platform)
	cmd := goCommand(platform, "build", "-buildvcs=auto", "-ldflags", "-s -w -X main.version="+stamp, "-o", path, gatewayPackage)
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("build for %s: %w", platform, err)
	}
	return path, nil
}

func goCommand(platform string, args ...string) *exec.Cmd {
	system, processor, _ := strings.Cut(platform, "/")
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+processor)
	cmd.Stderr = os.Stderr
	return cmd
}

// identify returns a binary's version and the time of its commit. The time is the
// Unix epoch if the binary was built outside a git checkout.
func identify(binary, stamp string) (version string, committed time.Time, err error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", committed, err
	}
	version = cmp.Or(stamp, info.Main.Version)
	if !validVersion.MatchString(version) {
		return "", committed, errors.New("this is not a git checkout, so the version is unknown; name it, as in `make dist VERSION=v1.2.0`")
	}
	committed = time.Unix(0, 0)
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			committed, err = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return version, committed, err
}

// commonFiles returns the files that are the same in every platform's archive.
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
