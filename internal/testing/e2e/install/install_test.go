//go:build e2e

package install

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"contractgateway/internal/testing/e2e/rig"
)

var release = flag.Bool("release", false, "build the archive with a release's own compiler settings, which compile every package again")

const (
	tag      = "v0.7.0"
	stamp    = "v0.7.0-stamped"
	platform = runtime.GOOS + "/" + runtime.GOARCH
	folder   = "gateway_" + stamp + "_" + runtime.GOOS + "_" + runtime.GOARCH
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestInstalledGatewaysWork(t *testing.T) {
	origin := publishCheckout(t)
	clone, installer, unpacker := cloneOf(t, origin), newUser(t), newUser(t)

	// -buildvcs=auto is Go's default, but a developer's GOFLAGS may have changed it.
	runBuildTool(t, clone, "env", "GOBIN="+installer.home, "go", "install", "-buildvcs=auto", "./cmd/gateway")
	installer.gateway = filepath.Join(installer.home, "gateway")

	archive := makeDist(t, clone)
	rig.Must(t, os.WriteFile(filepath.Join(unpacker.home, "download.tar.gz"), archive, 0o644))
	unpacker.run(t, "tar", "-xzf", "download.tar.gz")
	unpacker.gateway = filepath.Join(unpacker.home, folder, "gateway")
	unpacker.run(t, "ls", folder+"/LICENSE", folder+"/README.md", folder+"/completions/_gateway", folder+"/completions/gateway.fish")
	checkNotices(t, unpacker.gateway, unpacker.run(t, "cat", folder+"/THIRD-PARTY-NOTICES.txt"))
	if *release {
		checkRelease(t, unpacker.gateway, archive, origin)
	}

	commit := runBuildTool(t, clone, "git", "rev-parse", "HEAD")[:12]
	rig.Must(t, os.RemoveAll(clone))
	t.Run("bash completion", func(t *testing.T) { unpacker.checkCompletion(t, folder+"/completions/gateway.bash") })
	kafka := rig.StartCluster(t, rig.ClusterOptions{})
	for _, way := range []struct {
		name, version string
		*user
	}{{"go install", tag, installer}, {"archive", stamp, unpacker}} {
		t.Run(way.name, func(t *testing.T) {
			t.Parallel()
			if got, want := way.run(t, way.gateway, "version"), "gateway "+way.version+" (commit "+commit+", go1"; !strings.HasPrefix(got, want) {
				t.Errorf("the version is %q, want %q...", got, want)
			}
			way.serve(t, kafka)
			way.checkDemo(t)
		})
	}
}

// publishCheckout commits the working tree to a new repository, tags the commit, and returns the repository's URL.
func publishCheckout(t *testing.T) string {
	origin := filepath.Join(t.TempDir(), "gateway.git")
	runBuildTool(t, "", "git", "init", "--quiet", "--bare", origin)
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--message", "Release"}, {"tag", tag}} {
		runBuildTool(t, rig.Root(t), "git", append([]string{
			"--git-dir", origin, "--work-tree", ".", "-c", "user.name=Test", "-c", "user.email=test@example.com",
		}, args...)...)
	}
	return "file://" + origin
}

func cloneOf(t *testing.T, origin string) string {
	clone := t.TempDir()
	runBuildTool(t, "", "git", "clone", "--quiet", origin, clone)
	return clone
}

// makeDist builds the archive for this machine, verifies its checksum, and returns it.
func makeDist(t *testing.T, clone string) []byte {
	args := []string{"dist", "PLATFORMS=" + platform, "VERSION=" + stamp}
	if !*release {
		args = append(args, "RELEASE_ENV=") // This reuses the packages that go install has compiled.
	}
	runBuildTool(t, clone, "make", args...)
	archive, err := os.ReadFile(filepath.Join(clone, "dist", folder+".tar.gz"))
	rig.Must(t, err)
	sums, err := os.ReadFile(filepath.Join(clone, "dist", "SHA256SUMS"))
	if want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archive), folder); string(sums) != want {
		t.Fatalf("SHA256SUMS holds %q, want %q: %v", sums, want, err)
	}
	return archive
}

// checkNotices compares the notices with the modules that the linker recorded in the binary.
func checkNotices(t *testing.T, binary, notices string) {
	info, err := buildinfo.ReadFile(binary)
	rig.Must(t, err)
	headings := []string{"Go " + info.GoVersion + ": LICENSE"}
	for _, module := range info.Deps {
		headings = append(headings, module.Path+" "+module.Version+": ")
	}
	for _, heading := range headings {
		if !strings.Contains(notices, "\n"+heading) {
			t.Errorf("the third-party notices have no heading %q", heading)
		}
	}
}

func checkRelease(t *testing.T, binary string, archive []byte, origin string) {
	info, err := buildinfo.ReadFile(binary)
	rig.Must(t, err)
	if !strings.Contains(info.String(), "CGO_ENABLED=0") {
		t.Errorf("the binary needs the C library:\n%s", info)
	}
	if !bytes.Equal(makeDist(t, cloneOf(t, origin)), archive) {
		t.Error("a second clone gives another archive")
	}
}

// runBuildTool runs a build tool as the user who runs the test, so that Go's caches are available. It ignores that
// user's settings for git and make.
func runBuildTool(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := rig.Command(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "GIT_") && !strings.HasPrefix(entry, "MAKE") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	return output(t, cmd)
}
