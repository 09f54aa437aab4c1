// Command devspace-exec supervises one command for a DevSpace runner.
//
// It starts once for each command, so it links nothing heavy. Built without
// cgo it is static, and runs in any Linux image.
package main

import (
	"fmt"
	"os"

	"devspace/runner/process/supervisor"
)

func main() {
	if err := supervisor.Run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "devspace-exec:", err)
		os.Exit(1)
	}
}
