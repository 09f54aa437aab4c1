package output

import (
	"devspace/runner/process/spool"
	"devspace/runner/secret"
)

// show renders raw, which is the output at an offset, with its secrets hidden.
func (s Source) show(raw []byte, offset int64) ([]byte, error) {
	if s.Secrets == nil {
		return render(raw), nil
	}
	// A secret may start before raw or end after it, so it is looked for in the output around it.
	end := offset + int64(len(raw))
	for _, kept := range s.Kept(max(offset-secret.Reach, 0)) {
		if kept.Start <= offset && end <= kept.End {
			around, err := s.read(spool.Span{Start: kept.Start, End: min(kept.End, end+secret.Reach)})
			if err != nil {
				return nil, err
			}
			raw = s.Secrets.MaskPart(around, int(offset-kept.Start), int(end-kept.Start))
			break
		}
	}
	// Mask again, because colour codes may have been in the middle of a secret.
	return s.Secrets.Mask(render(raw)), nil
}

// finished returns the newest output without a last character, escape sequence or secret that may be incomplete.
func (s Source) finished(raw []byte) []byte {
	raw = raw[:completeLen(raw)]
	return raw[:s.Secrets.Finished(raw)]
}
