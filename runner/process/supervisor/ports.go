package supervisor

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"devspace/runner/sandbox/bridge"
)

// How /proc/net spells the addresses that the bridge reaches: any, 127.0.0.1, and the same two and ::1 in IPv6.
var reachableAddresses = []string{
	"00000000", "0100007F",
	"00000000000000000000000000000000", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000",
}

// listeningPorts returns the TCP ports on which the processes listen. It works in a container, which is always Linux.
func listeningPorts(processes []process) []int {
	const listening = "0A"
	bySocket := map[string]int{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		content, _ := os.ReadFile(table)
		for line := range strings.Lines(string(content)) {
			// The second field is the local address, the fourth the state, and the tenth the socket's inode.
			if fields := strings.Fields(line); len(fields) > 9 && fields[3] == listening {
				address, digits, _ := strings.Cut(fields[1], ":")
				if port, err := strconv.ParseUint(digits, 16, 16); err == nil && slices.Contains(reachableAddresses, address) {
					bySocket["socket:["+fields[9]+"]"] = int(port)
				}
			}
		}
	}
	if len(bySocket) == 0 {
		return nil
	}
	var ports []int
	for _, process := range processes {
		folder := fmt.Sprintf("/proc/%d/fd/", process.pid)
		descriptors, _ := os.ReadDir(folder) // it may have exited
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(folder + descriptor.Name()); bySocket[target] != 0 {
				ports = append(ports, bySocket[target])
			}
		}
	}
	slices.Sort(ports)
	ports = slices.Compact(ports)
	return ports[:min(len(ports), 100)]
}

// runBridge is the container's end of the bridge. It exits when the runner's stream ends.
func runBridge() error {
	if err := denyPtrace(); err != nil {
		return err
	}
	catchSignals() // so that a command's `pkill` does not cut the network
	reserveThreads(4)
	input, err := pollable(0, "runner")
	if err != nil {
		return err
	}
	growPipe(0)
	growPipe(1)
	bridge.RunInside(stdio{input})
	return nil
}

type stdio struct{ *os.File }

func (stdio) Write(p []byte) (int, error) { return os.Stdout.Write(p) }
