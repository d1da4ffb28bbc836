package main

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestVersionFallsBackToTheBuildInfo(t *testing.T) {
	checkout := func(module, modified string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: module}, Settings: []debug.BuildSetting{
			{Key: "vcs.revision", Value: "0123456789abcdef0123"}, {Key: "vcs.modified", Value: modified},
		}}
	}
	for _, tc := range []struct {
		stamp string
		build *debug.BuildInfo
		want  string
	}{
		{"v2.0.0", checkout("v1.1.0", "false"), "gateway v2.0.0 (commit 0123456789ab, "},
		{"", checkout("v1.1.0+dirty", "true"), "gateway v1.1.0+dirty (commit 0123456789ab, modified, "},
		{"", &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}, "gateway devel ("},
		{"", &debug.BuildInfo{}, "gateway devel ("},
	} {
		want := tc.want + runtime.Version() + ", " + runtime.GOOS + "/" + runtime.GOARCH + ")"
		if got := describeBuild(tc.stamp, tc.build).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
