package files

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"devspace/runner/api"
)

func goSource() string {
	return must(filepath.EvalSymlinks(strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))) + "/src"))
}

func BenchmarkOpenAndRead(b *testing.B) {
	dir := goSource()
	b.ReportAllocs()
	for b.Loop() {
		root := must(Open(dir, nil))
		if item := read(b, root, api.FileWindow{Path: "container/list/list.go"}); item.Error != nil {
			b.Fatal(item.Error)
		}
		_ = root.Close()
	}
}

func benchmarkSearch(b *testing.B, name string, root *Root, search api.Search) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if item := inspect(b, root, search); item.Error != nil || item.Truncated || *item.Result == "" {
				b.Fatalf("%+v", item)
			}
		}
	})
}

func BenchmarkGoSource(b *testing.B) {
	root := open(b, goSource())
	benchmarkSearch(b, "literal", root, grepFor("ErrServerClosed"))
	benchmarkSearch(b, "regex", root, grepFor(`func \(\w+ \*Server\) \w+TLS`))
	benchmarkSearch(b, "ignoreCase", root, grepFor("(?i)errserverclosed"))
	benchmarkSearch(b, "alternation", root, grepFor("ErrServerClosed|ErrHandlerTimeout|ErrAbortHandler"))
	benchmarkSearch(b, "word", root, grepFor(`\bErrServerClosed\b`))
	benchmarkSearch(b, "symbol", root, symbolFor("Server.Shutdown"))
	benchmarkSearch(b, "glob", root, globFor("**/list*.go", ""))
}

func BenchmarkManyFiles(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		files := tree{".gitignore": "*.log\nbuild/\n", "z": "needle\n"}
		for i := range count {
			files[fmt.Sprintf("%d/%d/%d.go", i/1000, i/20, i)] = "package p\n"
		}
		root := project(b, files)
		benchmarkSearch(b, fmt.Sprint("grep-", count), root, grepFor("needle"))
		benchmarkSearch(b, fmt.Sprint("glob-", count), root, globFor("z", ""))
	}
}
