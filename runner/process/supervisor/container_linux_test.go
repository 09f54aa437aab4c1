package supervisor

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/docker/docker/pkg/stdcopy"

	"devspace/runner/process/wire"
)

// These test the two halves of a container's supervisor. The test stands where the engine would.

func frame(kind byte, body string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body))), body...)
}

func TestARelayDoesNotTrustItsContainer(t *testing.T) {
	for name, last := range map[string][]byte{
		"the stream ends":     nil,
		"a frame is too long": binary.BigEndian.AppendUint32([]byte{frameOutput}, readSize+1),
		"a state is not JSON": frame(frameProgress, "{"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			engine, theirs := connect(t)
			r := launch(t, wire.RoleRelay, theirs)
			must(t, theirs.Close())
			r.start("true")
			var spec wire.Spec
			must(t, json.NewDecoder(engine).Decode(&spec))
			equal(t, spec.Script+"|"+spec.Folder, "true|")

			stdout := stdcopy.NewStdWriter(engine, stdcopy.Stdout)
			_, err := stdout.Write(append(frame(frameProgress, `{"started":true,"group":4242}`), frame(frameOutput, "text")...))
			must(t, err)
			equal(t, r.await(wrote).Group, 0)
			if last == nil {
				must(t, engine.Close())
			} else {
				_, err = stdout.Write(last)
				must(t, err)
			}
			state := r.await(done)
			equal(t, state.Abandoned && state.Ending.OutcomeUnknown, true)
			equal(t, r.output(), "text")
		})
	}
}

func TestNothingRunsInsideUnlessTheMountsAreAsPlanned(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "secret"), []byte("x"), 0o600))
	for _, c := range []struct {
		hello wire.Hello
		want  string
	}{
		{wire.Hello{Inodes: map[string]uint64{dir: 1}}, wire.StaleMount},
		{wire.Hello{ReadOnly: []string{dir}}, wire.StaleMount},
		{wire.Hello{Masks: []string{dir}}, wire.MaskNotEmpty},
	} {
		r := launch(t, wire.RoleInside)
		r.send(c.hello)
		answer, err := io.ReadAll(r.conn)
		must(t, err)
		equal(t, string(answer), c.want+dir+"\n")
	}
}

func TestACommandInsideIsKilledWhenItsRelayGoes(t *testing.T) {
	t.Parallel()
	r := launch(t, wire.RoleInside)
	r.send(wire.Hello{})
	frames, buffer := bufio.NewReader(r.conn), make([]byte, readSize)
	greeting, err := frames.ReadString('\n')
	must(t, err)
	equal(t, greeting, wire.Greeting)
	r.start("trap '' TERM HUP; echo $$; sleep 200")
	for {
		kind, body, err := readFrame(frames, buffer)
		if must(t, err); kind != frameOutput {
			continue
		}
		must(t, r.conn.Close())
		must(t, r.process.Wait())
		_, err = os.Stat("/proc/" + string(body[:len(body)-1]))
		equal(t, os.IsNotExist(err), true)
		return
	}
}
