package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker, with -X main.version=v1.2.0.
var version string

// versionReport is what `version --json` prints.
type versionReport struct {
	Version string `json:"version"`
	// Commit is empty for a build outside git. Modified is set if the checkout had uncommitted changes.
	Commit   string `json:"commit"`
	Modified bool   `json:"modified"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// addVersion adds the version command and the --version flag.
func addVersion(root *cobra.Command) {
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version, the commit and the platform",
		Args:  noArguments,
		RunE:  func(cmd *cobra.Command, _ []string) error { return printVersion(cmd) },
	})
	// Cobra's built-in --version is not used, because it would ignore --json and GATEWAY_JSON.
	wanted := root.Flags().Bool("version", false, "print the version")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if *wanted {
			return printVersion(cmd)
		}
		return cmd.Help()
	}
}

func printVersion(cmd *cobra.Command) error {
	build, _ := debug.ReadBuildInfo()
	report := describeBuild(version, cmp.Or(build, new(debug.BuildInfo)))
	return printDocument(cmd, report, report.String()+"\n")
}

func describeBuild(stamp string, build *debug.BuildInfo) versionReport {
	report := versionReport{
		Version: cmp.Or(stamp, build.Main.Version), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
	if report.Version == "" || report.Version == "(devel)" {
		report.Version = "devel"
	}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			report.Commit = setting.Value
		case "vcs.modified":
			report.Modified = setting.Value == "true"
		}
	}
	return report
}

func (r versionReport) String() string {
	var source string
	if r.Commit != "" {
		source = fmt.Sprintf("commit %.12s, ", r.Commit)
	}
	if r.Modified {
		source += "modified, "
	}
	return fmt.Sprintf("gateway %s (%s%s, %s)", r.Version, source, r.Go, r.Platform)
}
