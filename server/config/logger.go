package config

import (
	"context"
	"io"
	"log/slog"
)

var (
	levelNames = []string{"debug", "info", "warn", "error", "silent"}
	levels     = []slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError, slog.LevelError + 4}
)

func newLogger(w io.Writer, settings func() Log) *slog.Logger {
	return slog.New(logHandler{settings, slog.NewJSONHandler(w, nil), slog.NewTextHandler(w, nil)})
}

// logHandler picks the level and the format anew for each record.
type logHandler struct {
	settings     func() Log
	json, pretty slog.Handler
}

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.settings().Level
}

func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	if h.settings().Pretty {
		return h.pretty.Handle(ctx, record)
	}
	return h.json.Handle(ctx, record)
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{h.settings, h.json.WithAttrs(attrs), h.pretty.WithAttrs(attrs)}
}

func (h logHandler) WithGroup(name string) slog.Handler {
	return logHandler{h.settings, h.json.WithGroup(name), h.pretty.WithGroup(name)}
}
