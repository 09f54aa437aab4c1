// Command cloudflared stands in for the real one: it shows its arguments, and names a quick tunnel in its metrics.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
)

func main() {
	fmt.Println("arguments:", strings.Join(os.Args[1:], " "))
	hostname := "quick-tunnel.invalid"
	if slices.Contains(os.Args, "run") {
		hostname = ""
	}
	http.HandleFunc("GET /quicktunnel", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"hostname":%q}`, hostname)
	})
	log.Fatal(http.ListenAndServe(os.Args[slices.Index(os.Args, "--metrics")+1], nil))
}
