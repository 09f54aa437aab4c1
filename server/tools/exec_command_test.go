package tools

import (
	"strings"
	"testing"

	"devspace/runner/api"
)

func TestASnapshotSaysWhenAFullDiskLostOutput(t *testing.T) {
	snapshot := api.Snapshot{Status: api.Exited, Ending: api.Ending{ExitCode: new(0)}}
	for _, snapshot.DiskFull = range []bool{false, true} {
		if got := describeSnapshot(snapshot); strings.Contains(got, "state folder was full") != snapshot.DiskFull {
			t.Errorf("with diskFull %v: %s", snapshot.DiskFull, got)
		}
	}
}
