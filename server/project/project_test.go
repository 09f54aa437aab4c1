package project

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/clip"
)

func TestPagesJoinToTheInstructionsAndFit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var instructions []api.Instruction
		for _, path := range []string{"user", "root"} {
			var text strings.Builder
			for range 1 + random.IntN(6) {
				text.WriteString(strings.Repeat([]string{"a", "é", "語", "line\n", "\x01"}[random.IntN(5)], 1+random.IntN(7000)))
			}
			instructions = append(instructions, api.Instruction{Text: api.InstructionText{Path: path, Content: text.String()}})
		}
		joined := map[string]string{}
		room := 2000 + random.IntN(30_000)
		for offset, more := 0, true; more; {
			var page []api.InstructionText
			page, offset, more = instructionPage(instructions, offset, room)
			size := 0
			for _, piece := range page {
				size += len(piece.Content)
				joined[piece.Path] += piece.Content
				whole := slices.ContainsFunc(instructions, func(i api.Instruction) bool { return i.Text.Path == piece.Path && i.Text.Content == piece.Content })
				if !utf8.ValidString(piece.Content) || whole != (piece.Fragment == nil) {
					t.Fatalf("a piece of %s is broken or wrongly marked", piece.Path)
				}
			}
			if size == 0 || size > api.InstructionPageBytes || clip.JSONSize(page) > room {
				t.Fatalf("a page has %d bytes", size)
			}
		}
		if joined["user"] != instructions[0].Text.Content || joined["root"] != instructions[1].Text.Content {
			t.Fatal("the pages do not join")
		}
	}
}

func TestLabelsAreUnique(t *testing.T) {
	var listings []Listing
	for _, place := range []string{"a:/x/solo", "a:/x/api", "b:/x/api", "a:/work/web", "a:/play/web", "a:/1/src/lib", "a:/2/src/lib"} {
		runner, path, _ := strings.Cut(place, ":")
		listings = append(listings, Listing{project: store.Project{Runner: runner, Path: path}})
	}
	label(listings)
	for i, want := range []string{"solo", "api (on a)", "api (on b)", "web (in work)", "web (in play)", "lib (1)", "lib (2)"} {
		if listings[i].Label != want {
			t.Errorf("got %q, want %q", listings[i].Label, want)
		}
	}
}
