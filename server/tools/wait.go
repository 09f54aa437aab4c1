package tools

import (
	"maps"
	"regexp"
	"time"

	"devspace/server/command"
)

// minOutputBytes leaves room for the line that marks a cut, and for some text on both sides of it.
const minOutputBytes = 100

// waitInput is the fields that the three process tools share. They only shape the answer,
// so they are no part of an operation's identity, and a retry may change them.
type waitInput struct {
	WaitMs         *int64
	WaitFor        string
	MaxOutputBytes int
}

func withWaitFields(fields properties) properties {
	maps.Copy(fields, properties{
		"waitMs": number("Longest wait for the exit.", 0, command.MaxWait.Milliseconds()),
		"waitFor": {Type: "string", maxBytes: maxQueryBytes,
			Description: "RE2. Return once new output matches, such as a server's ready line."},
		"maxOutputBytes": number("Keep only the output's start and end.", minOutputBytes, 0),
	})
	return fields
}

// wait checks the fields, so that a bad one is refused before anything starts.
func (in waitInput) wait() (command.Wait, error) {
	wait := command.Wait{For: in.WaitFor, MaxBytes: in.MaxOutputBytes}
	if in.WaitMs != nil {
		wait.Limit = new(time.Duration(*in.WaitMs) * time.Millisecond)
	}
	if _, err := regexp.Compile(in.WaitFor); err != nil {
		return wait, invalid("waitFor is not a valid RE2 pattern (%.300s).", err).
			Advise("Put a backslash before each of ( ) [ ] { } * + ? . | that is meant as text. RE2 has no lookaround.")
	}
	return wait, nil
}
