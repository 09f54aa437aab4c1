package postgres

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var ErrNotInstalled = errors.New("no Postgres server is installed: install it (`apt install postgresql`, " +
	"`dnf install postgresql-server` or `brew install postgresql`), " +
	"name a database in DEVSPACE_DATABASE_URL, or use `docker compose up`")

// installFolders are where packages put the server, usually off PATH.
var installFolders = []string{
	"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/libexec/postgresql*", "/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin", "/Applications/Postgres.app/Contents/Versions/*/bin",
}

var majorVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// installed maps each major version on this machine to its folder of binaries.
func installed() map[int]string {
	var servers []string
	for _, pattern := range installFolders {
		matches, _ := filepath.Glob(filepath.Join(pattern, "postgres")) // the patterns are well formed
		servers = append(servers, matches...)
	}
	if onPath, err := exec.LookPath("postgres"); err == nil {
		servers = append(servers, onPath)
	}
	found := map[int]string{}
	for _, server := range servers {
		server, err := filepath.EvalSymlinks(server)
		if err != nil {
			continue
		}
		banner, _ := exec.Command(server, "--version").Output() // a broken one prints no version
		if match := majorVersion.FindSubmatch(banner); match != nil {
			major, _ := strconv.Atoi(string(match[1]))
			found[major] = filepath.Dir(server)
		}
	}
	return found
}

// binariesFor picks the version that wrote the data folder, or the newest for a new one.
func binariesFor(data string) (string, error) {
	found := installed()
	newest := 0
	for major := range found {
		newest = max(newest, major)
	}
	if newest == 0 {
		return "", ErrNotInstalled
	}
	written, err := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	if errors.Is(err, os.ErrNotExist) {
		return found[newest], nil
	} else if err != nil {
		return "", err
	}
	version := strings.TrimSpace(string(written))
	if major, _ := strconv.Atoi(version); found[major] != "" {
		return found[major], nil
	}
	return "", fmt.Errorf("the database in %s was made by Postgres %s, but Postgres %d is installed: "+
		"install Postgres %[2]s again; to change versions, then run `devspace backup`, "+
		"move that folder away and run `devspace restore`", data, version, newest)
}
