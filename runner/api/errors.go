package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Error is a failure that may be shown to the model. Its text names no host path, token or
// execution id. Any other Go error is internal and is only logged.
//
// When a call with an effect returns an Error, nothing has happened, unless the code is
// OutcomeUnknown. After an internal error, the effect may or may not have happened.
type Error struct {
	Code Code `json:"code"`
	// Message is one sentence that names the cause.
	Message string `json:"message"`
	// Advice is one sentence that says what to do next. It replaces the code's default advice.
	Advice  string         `json:"advice,omitempty"`
	Details map[string]any `json:"details,omitempty"`
	// Instructions are what InstructionsRequired asks the model to read.
	Instructions []Instruction `json:"instructions,omitempty"`
}

func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// With adds a field to Details.
func (e *Error) With(key string, value any) *Error {
	if e.Details == nil {
		e.Details = map[string]any{}
	}
	e.Details[key] = value
	return e
}

// Advise replaces the code's default advice.
func (e *Error) Advise(advice string) *Error {
	e.Advice = advice
	return e
}

// Recovery says what the caller should do next.
func (e *Error) Recovery() string { return cmp.Or(e.Advice, recoveries[e.Code]) }

// CodeOf gives the code of the Error in err's chain, ToolFailed for an internal error, and "" for nil.
func CodeOf(err error) Code {
	if public, ok := errors.AsType[*Error](err); ok {
		return public.Code
	}
	if err != nil {
		return ToolFailed
	}
	return ""
}

// ItemError is the failure of one item in a batch. The other items are not affected.
type ItemError struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Codes lists the codes of a whole call's failure.
func Codes() []Code { return slices.Sorted(maps.Keys(recoveries)) }
