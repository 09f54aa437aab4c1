package tools

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"devspace/server/core"
)

func TestOnlyARetryGetsTheSameHandle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handles := &chatHandles{sign: new(core.Env).Sign}
		open := func(grant, id string) string {
			return handles.issue(grant, map[string]any{"action": "open", "operationId": id})
		}
		first := open("a", "open-1")
		if open("a", "open-1") != first {
			t.Error("a retry got another handle")
		}
		withoutID := open("a", "")
		if open("b", "open-1") == first || open("a", "open-2") == first || open("a", "") == withoutID {
			t.Error("another call got the same handle")
		}
		if !handles.accept("a", first) || open("a", "open-1") == first {
			t.Error("a handle that is in use was given out again")
		}
		unused := open("a", "open-3")
		if time.Sleep(handleRetryWindow + 1); open("a", "open-3") == unused {
			t.Error("a much later call counted as a retry")
		}
		for i := range 2 * maxUnusedHandles {
			open("a", fmt.Sprint(i))
		}
		if len(handles.unused) != maxUnusedHandles {
			t.Errorf("%d handles are kept", len(handles.unused))
		}
	})
}

func TestAHandleWorksOnlyWholeAndUnderItsGrant(t *testing.T) {
	handle := (&chatHandles{sign: new(core.Env).Sign}).issue("a", nil)
	restarted := &chatHandles{sign: new(core.Env).Sign}
	if !restarted.accept("a", handle) || restarted.accept("b", handle) {
		t.Errorf("%s is not bound to its grant", handle)
	}
	for _, wrong := range []string{"", "main", "chat_", handle[5:], handle[:len(handle)-1], handle + "0"} {
		if restarted.accept("a", wrong) {
			t.Errorf("%q was accepted", wrong)
		}
	}
}
