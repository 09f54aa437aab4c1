package journal

import (
	"cmp"
	"os"
	"time"
)

const (
	// attemptLife is how long the lack of a record proves that an attempt never arrived.
	attemptLife = 8 * 24 * time.Hour
	// recordLife is longer, to allow for a difference between the server's clock and ours.
	recordLife = attemptLife + 2*24*time.Hour
)

// Sweep drops what is past its retention, and tries again to recover interrupted patches.
func (j *Journal) Sweep() error {
	for name := range j.unrecovered.Range {
		_ = j.retry(name.(string)) // the failure is already logged, and Ready reports it
	}
	records, err := os.ReadDir(j.path(attemptsDir))
	for _, record := range records {
		// Recovery would roll back a committed patch if its receipt were gone.
		_, waiting := j.unrecovered.Load(record.Name())
		if info, gone := record.Info(); gone == nil && !waiting && time.Since(info.ModTime()) > recordLife {
			err = cmp.Or(err, unlessMissing(os.Remove(j.path(attemptsDir, record.Name()))))
		}
	}
	return err
}
