package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

type listedProblems struct {
	Path     string
	Hunk     int
	Problems []struct {
		Path string
		Hunk int
	}
	MoreProblems int
}

func (w *world) problems(err error) (listed listedProblems, size int) {
	w.Helper()
	public, ok := errors.AsType[*api.Error](err)
	if !ok {
		w.Fatalf("got %v, want a refusal", err)
	}
	data, err := json.Marshal(public.Details)
	w.must(errors.Join(err, json.Unmarshal(data, &listed)))
	return listed, clip.JSONSize(public)
}

func TestARefusalListsTheBadHunksOfEveryFile(t *testing.T) {
	before := contents{"a": "1\n2\n", "b": "3\n", "c": "4\n"}
	w := newWorld(t, before)
	_, err := w.try(w.attempt(), "*** Update File: a\n*** Move to: z\n-1\n@@\n-two\n*** Update File: z\n-follows\n"+
		"*** Update File: c\n-4\n*** Delete File: gone\n*** Update File: b\n-three")
	if listed, _ := w.problems(err); fmt.Sprint(listed) != "{a 2 [{a 2} {gone 0} {b 1}] 0}" {
		t.Errorf("got %v", listed)
	}
	w.holds(before)
}

func TestAWarningIsReplayedAndADoubtCanBeRefused(t *testing.T) {
	const body = "*** Update File: f\n@@ f:\n- x\n+ y"
	w := newWorld(t, contents{"f": "f:\n x\nf:\n x\n"})
	p, ifMatch := w.parse(body)
	strict := given(ifMatch)
	strict.RefuseDoubtful = true
	_, err := w.Apply(w.root, w.attempt(), p, strict)
	w.refused(err, api.InvalidPatch, "lines 2, 4")

	a := w.attempt()
	first, err := w.try(a, body)
	w.must(err)
	w.restart()
	if again, err := w.try(a, body); err != nil || len(first.Warnings) != 1 || !reflect.DeepEqual(first, again) {
		t.Errorf("got %+v, then %+v, %v", first, again, err)
	}
}

func TestProblemsWarningsAndHunksAreBounded(t *testing.T) {
	tree, good, bad, long := contents{}, "", "", strings.Repeat("語", 400)
	for i := range 10 {
		name := fmt.Sprint("f", i)
		good += "*** Update File: " + name + "\n"
		bad += "*** Update File: " + name + "\n" + strings.Repeat("@@\n"+strings.Repeat("-"+long+"\n", 12), 5)
		for n := range 60 {
			tree[name] += fmt.Sprintf("a%d:\n x\n%s:\n y%d\n", n, long, n)
			good += fmt.Sprintf("@@ a%d:\n- y%d\n+ z\n", n, n)
		}
	}
	w, room := newWorld(t, tree), api.Workspace{}.Room()
	_, err := w.try(w.attempt(), bad)
	if listed, size := w.problems(err); len(listed.Problems)+listed.MoreProblems != 50 || size > room/2 {
		t.Errorf("%d problems and %d more take %d bytes", len(listed.Problems), listed.MoreProblems, size)
	}
	result, err := w.try(w.attempt(), good)
	w.must(err)
	for _, f := range result.Files {
		if len(f.Hunks)+f.MoreHunks != 60 {
			t.Errorf("%s has %d hunks and %d more", f.Path, len(f.Hunks), f.MoreHunks)
		}
	}
	last := len(result.Warnings) - 1
	if size := clip.JSONSize(result); size > room/2 || !strings.Contains(result.Warnings[last], fmt.Sprint(600-last)) {
		t.Errorf("the result takes %d bytes, and ends %q", size, result.Warnings[last])
	}
}

func TestTwentyProblemsAreListedAndTheRestCounted(t *testing.T) {
	w := newWorld(t, contents{"f": "a\n"})
	for hunks, more := range map[int]int{20: 0, 21: 1} {
		_, err := w.try(w.attempt(), "*** Update File: f\n"+strings.Repeat("@@\n-b\n", hunks))
		if listed, _ := w.problems(err); len(listed.Problems) != 20 || listed.MoreProblems != more {
			t.Errorf("%d bad hunks gave %d problems and %d more", hunks, len(listed.Problems), listed.MoreProblems)
		}
	}
}
