package patch

import (
	"slices"

	"devspace/runner/api"
	"devspace/runner/secret"
)

// RefuseMarkers refuses a patch that would write a hidden secret's marker into a file.
func (p Patch) RefuseMarkers(secrets *secret.Masker) error {
	for _, f := range p.Files {
		added := []string{f.content}
		for _, h := range f.hunks {
			added = append(added, slices.DeleteFunc(slices.Clone(h.lines), func(line string) bool { return line[0] != '+' })...)
		}
		for _, text := range added {
			if refusal := secrets.Refuse("A new line of the patch", text); refusal != nil {
				refusal.Code = api.InvalidPatch
				return refusal.With("path", f.Path)
			}
		}
	}
	return nil
}

// hideSecrets makes doc what its reader saw, so that a marker in a hunk matches and no message quotes a secret.
// restore puts the secrets back into the edited text.
func (f *File) hideSecrets(doc *document, secrets *secret.Masker) (restore func(string) string, err error) {
	if secrets == nil {
		return func(text string) string { return text }, nil
	}
	secrets = secrets.ForFile(f.Path, []byte(doc.text))
	masked, restore, ok := secrets.Reversibly(doc.text)
	if !ok {
		return nil, invalid("%s holds both a hidden secret and the text of its marker, which a patch cannot tell apart.",
			Quote(f.Path)).With("path", f.Path).Advise("Ask the user to remove that marker from the file.")
	}
	doc.text = masked
	doc.split()
	// A hunk may hold the real text too, as when its author wrote that into the file.
	f.hunks = slices.Clone(f.hunks)
	for i := range f.hunks {
		h := &f.hunks[i]
		h.lines, h.anchors, h.heading = slices.Clone(h.lines), slices.Clone(h.anchors), secrets.MaskString(h.heading)
		for n, line := range h.lines {
			if line[0] != '+' {
				h.lines[n] = line[:1] + secrets.MaskString(line[1:])
			}
		}
		for n, anchor := range h.anchors {
			h.anchors[n] = secrets.MaskString(anchor)
		}
	}
	return restore, nil
}
