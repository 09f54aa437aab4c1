package db_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"devspace/db"
	"devspace/db/dbtest"
)

// BenchmarkBackup backs up some 380 MB, most of it patches and their receipts, and reports our processor time.
func BenchmarkBackup(b *testing.B) {
	d := must(db.Open(b.Context(), db.Options{URL: dbtest.EmptyURL(b), StateDir: b.TempDir()}))
	defer d.Close()
	must(d.Pool.Exec(b.Context(), `INSERT INTO projects (ref, runner, path) VALUES ('p', 'local', '/code')`))
	var source []byte
	for _, name := range must(filepath.Glob("../server/*/*.go")) {
		source = append(source, must(os.ReadFile(name))...)
	}
	must(d.Pool.Exec(b.Context(), `
		INSERT INTO operations
			(namespace, operation_id, kind, digest, phase, project_ref, attempt, runner_store, payload, receipt)
		SELECT 'n', md5(n::text), 'apply_patch', sha256(int4send(n)), 'committed', 'p', gen_random_uuid(), 's',
			substr($1::bytea, 1 + n * 1009 % (length($1::bytea) - 1200), 1200),
			convert_to(json_build_object('path', 'src/' || n || '.go', 'hash', sha256(int4send(-n)))::text, 'UTF8')
		FROM generate_series(1, 205000) n`, source))
	var size float64
	if err := d.Pool.QueryRow(b.Context(), `SELECT pg_database_size(current_database())`).Scan(&size); err != nil {
		b.Fatal(err)
	}
	file := must(os.Create(filepath.Join(b.TempDir(), "backup.zip")))
	defer file.Close()
	before := processorTime()
	for b.Loop() {
		if err := d.Backup(b.Context(), file); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric((processorTime()-before).Seconds()/float64(b.N), "cpu-s/op")
	b.ReportMetric(size/1e6, "database-MB")
	b.ReportMetric(float64(must(file.Stat()).Size())/1e6/float64(b.N), "backup-MB")
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
