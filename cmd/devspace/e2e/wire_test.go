package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

var keptAlive = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32}, Timeout: patience}

// send makes one plain request. Headers are name and value in turn; the status is 0 if nothing answered.
func send(method, url string, body []byte, headers ...string) (int, http.Header, []byte) {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	client := *keptAlive
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, []byte(err.Error())
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, nil, []byte(err.Error())
	}
	return response.StatusCode, response.Header, answer
}

func rpc(method string, params args) []byte {
	encoded, _ := json.Marshal(args{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	return encoded
}

func (g *grant) post(body []byte, headers ...string) (int, http.Header, []byte) {
	return send(http.MethodPost, g.url+"/mcp", body, append([]string{"Authorization", "Bearer " + g.tokens.Access}, headers...)...)
}

// plain is try without the SDK, whose session does not outlive a failure.
func (c *chat) plain(tool string, arguments args) (result, error) {
	status, _, body := c.post(rpc("tools/call", args{"name": tool, "arguments": arguments, "_meta": c.meta()}))
	var answer struct {
		Result struct {
			IsError           bool
			Content           []struct{ Text string }
			StructuredContent any
		}
	}
	if status != http.StatusOK || json.Unmarshal(body, &answer) != nil || answer.Result.Content == nil {
		return result{}, fmt.Errorf("status %d: %.300s", status, body)
	}
	return result{isError: answer.Result.IsError, sentence: answer.Result.Content[0].Text, data: answer.Result.StructuredContent}, nil
}

// inBackground makes a call whose answer a test is about to get in the way of.
func (c *chat) inBackground(tool string, arguments args) <-chan result {
	answer := make(chan result, 1)
	go func() {
		r, _ := c.plain(tool, arguments)
		answer <- r
	}()
	return answer
}

// cable stands between a runner and the control port, and can lose what either end says.
type cable struct {
	url                          string
	loseToRunner, loseFromRunner atomic.Bool
	unplugged                    atomic.Bool
	lostBytes                    atomic.Int64
	conns                        sync.Map
	stalled                      sync.RWMutex
}

func newCable(t testing.TB, control string) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c := &cable{url: "http://" + listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close(); c.cut() })
	go func() {
		for runner, err := listener.Accept(); err == nil; runner, err = listener.Accept() {
			if c.unplugged.Load() {
				_ = runner.Close()
			} else if server, err := net.Dial("tcp", strings.TrimPrefix(control, "http://")); err != nil {
				_ = runner.Close()
			} else {
				go c.carry(server, runner, &c.loseFromRunner)
				go c.carry(runner, server, &c.loseToRunner)
			}
		}
	}()
	return c
}

func (c *cable) carry(to, from net.Conn, lose *atomic.Bool) {
	c.conns.Store(from, true)
	defer c.conns.Delete(from)
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		c.stalled.RLock()
		lost := lose.Load()
		c.stalled.RUnlock()
		if !lost {
			_, _ = to.Write(buffer[:n])
		} else {
			c.lostBytes.Add(int64(n))
		}
	}
}

// stall holds back what both ends say for a while, and then delivers it.
func (c *cable) stall(duration time.Duration) {
	c.stalled.Lock()
	defer c.stalled.Unlock()
	time.Sleep(duration)
}

func (c *cable) cut() {
	c.conns.Range(func(conn, _ any) bool { _ = conn.(net.Conn).Close(); return true })
}

func (c *cable) unplug() {
	c.unplugged.Store(true)
	c.cut()
}

func (c *cable) plugIn() {
	c.loseToRunner.Store(false)
	c.loseFromRunner.Store(false)
	c.unplugged.Store(false)
}

// sql runs a statement on a server that uses the tests' Postgres, and gives the number in its first row, if any.
func (s *server) sql(statement string, values ...any) (number int) {
	s.t.Helper()
	conn, err := pgx.Connect(context.Background(), s.setting("DEVSPACE_DATABASE_URL"))
	must(s.t, err)
	defer conn.Close(context.Background())
	rows, err := conn.Query(context.Background(), statement, values...)
	must(s.t, err)
	if rows.Next() {
		must(s.t, rows.Scan(&number))
	}
	rows.Close()
	must(s.t, rows.Err())
	return number
}

// postmaster is the process id of a server's private Postgres, or 0.
func (s *server) postmaster() int {
	files, _ := filepath.Glob(filepath.Join(s.home, "state", "*", "*", "postmaster.pid"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		first, _, _ := strings.Cut(string(content), "\n")
		if pid, _ := strconv.Atoi(first); pid > 0 && syscall.Kill(pid, 0) == nil {
			return pid
		}
	}
	return 0
}

// metric gives one unlabelled figure from the control port, or -1.
func (s *server) metric(name string) float64 {
	_, _, page := send(http.MethodGet, s.control+"/metrics", nil)
	for line := range strings.Lines(string(page)) {
		if text, ok := strings.CutPrefix(line, name+" "); ok {
			value, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return value
		}
	}
	return -1
}

// untilGo is a command that writes its process id to a file, and ends once the file "go" exists.
const untilGo = "echo $$ > pid; until test -e go; do sleep 0.05; done"

// alive reports whether the command that wrote the file "pid" still runs.
func (f folder) alive() bool {
	f.t.Helper()
	pid := 0
	eventually(f.t, "the command to start", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(f.read("pid")))
		return pid > 0
	})
	return syscall.Kill(pid, 0) == nil
}

func (c *chat) events(threadRef string) (types []string) {
	c.t.Helper()
	for _, event := range c.ok("project_thread_control", args{"action": "activity", "threadRef": threadRef, "limit": 100}).list("events") {
		types = append(types, event.text("type"))
	}
	return types
}
