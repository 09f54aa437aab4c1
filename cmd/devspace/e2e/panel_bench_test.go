package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"
)

// BenchmarkPanel times what the server takes for all the parts of a page, one after another.
func BenchmarkPanel(b *testing.B) {
	s := startServer(b)
	c := s.openAlpha()
	c.run("for i in $(seq 2000); do seq 100 > file-$i; done")
	c.run("sed -i 's/^50$/fifty/' file-*")
	chat := "/parts/chats/" + s.latestChat().ID
	s.sql(`INSERT INTO chat_work (chat, project_ref, title, active_at, counted_at)
		SELECT n, ref, 'old', now() - n * interval '26 minutes', now() FROM projects, generate_series(1, 20000) n`)
	s.sql("ANALYZE")
	owner := signInOverHTTP(b, s)
	lastYear := time.Now().AddDate(0, 0, -350).UTC().Format(time.RFC3339)
	for _, page := range []struct {
		name  string
		parts []string
	}{
		{"work", []string{"/parts/home", "/parts/chats"}},
		{"work-a-year-back", []string{"/parts/home", "/parts/chats?beforeTime=" + lastYear}},
		{"files", []string{chat, chat + "/files"}},
		{"last-files", []string{chat, chat + "/files?offset=1950"}},
		{"timeline", []string{chat, chat + "/timeline"}},
		{"undo-preview", []string{chat + "/undo"}},
	} {
		b.Run(page.name, func(b *testing.B) {
			var times []float64
			for b.Loop() {
				began := time.Now()
				for _, part := range page.parts {
					owner.wants(http.StatusOK, "GET", part, nil)
				}
				times = append(times, time.Since(began).Seconds()*1000)
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2], "ms")
			b.ReportMetric(times[len(times)-1], "max-ms")
		})
	}
}
