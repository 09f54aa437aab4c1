package dbtest

import (
	"testing"

	"devspace/db"
)

func TestEachTestGetsItsOwnMigratedDatabase(t *testing.T) {
	for range 3 {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			pool := New(t)
			if version, err := db.Version(t.Context(), pool); err != nil || version != db.LatestVersion() {
				t.Fatalf("version = %d, %v", version, err)
			}
			if _, err := pool.Exec(t.Context(), "CREATE TABLE mine ()"); err != nil {
				t.Fatal(err)
			}
		})
	}
}
