package output

import (
	"context"
	"regexp"

	"devspace/runner/process/spool"
)

// Find reports whether the text from an offset on matches pattern, and gives the offset from which to try again once
// there is more. A match may span lines. One of up to MaxQueryBytes is found however the output arrives.
func (s Source) Find(ctx context.Context, from int64, pattern *regexp.Regexp) (found bool, retryFrom int64) {
	for _, span := range s.Kept(from) {
		from = span.Start
		for end := from; end < span.End && ctx.Err() == nil; {
			end = min(from+partBytes, span.End)
			raw, err := s.read(spool.Span{Start: from, End: end})
			if err != nil {
				return false, from
			}
			if pattern.Match(render(raw[:completeLen(raw)])) {
				return true, from
			}
			if overlap := len(raw) - MaxQueryBytes - lineSlack; overlap > 0 {
				from = end - int64(len(trimPartialLine(raw[overlap:])))
			}
		}
	}
	return false, from
}
