package core

import (
	"slices"
	"testing"
	"testing/synctest"
)

func TestLocksServeWaitersInOrderAndKeepNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Locks
		var order []int
		unlock, _ := locks.Lock(t.Context(), "chat")
		for i := range 20 {
			go func() {
				unlock, _ := locks.Lock(t.Context(), "chat")
				order = append(order, i)
				unlock()
			}()
			synctest.Wait()
		}
		if _, ok := locks.TryLock("chat"); ok {
			t.Error("a held lock was taken")
		}
		unlock()
		synctest.Wait()
		if len(order) != 20 || !slices.IsSorted(order) || len(locks.entries) != 0 {
			t.Errorf("order %v, %d entries left", order, len(locks.entries))
		}
	})
}
