package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Every command pays for these packages' initialisation, and net would also need cgo.
func TestItLinksNothingThatSlowsItsStart(t *testing.T) {
	listing, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"crypto", "net", "regexp", "math/big"} {
		if slices.Contains(strings.Fields(string(listing)), heavy) {
			t.Errorf("devspace-exec links %s", heavy)
		}
	}
}
