package locks

import (
	"context"
	"testing"
)

func TestNestedFoldersShareALockAndSiblingsDoNot(t *testing.T) {
	var locks Set
	unlock, _ := locks.Lock(t.Context(), "/code/a")
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	for folder, free := range map[string]bool{"/code": false, "/code/a": false, "/code/a/sub": false, "/code/ab": true} {
		if _, err := locks.Lock(impatient, folder); (err == nil) != free {
			t.Errorf("%s: %v", folder, err)
		}
	}
	go unlock()
	if _, err := locks.Lock(t.Context(), "/code/a/sub"); err != nil {
		t.Error(err)
	}
}
