package disk

import (
	"strings"
	"testing"

	"devspace/runner/api"
)

func TestSpaceIsGradedByBytesAndByInodes(t *testing.T) {
	const mib, gib = 1 << 20, 1 << 30
	for space, want := range map[Space]api.Health{
		{100 * gib, 50 * gib, 1e6, 5e5}: api.Healthy,
		{4000 * gib, 2 * gib, 1e8, 1e5}: api.Healthy,
		{100 * gib, 50 * gib, 0, 0}:     api.Healthy,
		{0, 0, 0, 0}:                    api.Healthy,
		{100 * gib, gib / 2, 1e6, 5e5}:  api.Warning,
		{100 * mib, 20 * mib, 1e6, 5e5}: api.Warning,
		{100 * gib, 50 * gib, 1e6, 900}: api.Warning,
		{100 * gib, mib, 1e6, 5e5}:      api.Failing,
		{100 * gib, 50 * gib, 1e6, 0}:   api.Failing,
	} {
		if got := space.finding("/state"); got.Health != want || (got.Remedy == "") != (want == api.Healthy) {
			t.Errorf("%+v: got %+v, want %s", space, got, want)
		}
	}
}

func TestAFolderThatIsNotMadeYetHasItsParentsDisk(t *testing.T) {
	path := t.TempDir() + "/not/yet"
	if got := checkSpace(path); !strings.HasPrefix(got.Detail, "The disk of "+path) {
		t.Errorf("got %+v", got)
	}
}
