package document

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// limited runs a program with 256 MiB of memory and no core file. The limit on processor time ends it
// even if the runner has crashed. A shell sets them, because Go cannot set limits for a child alone.
const limited = `ulimit -d 262144; ulimit -c 0; ulimit -t 20; exec "$@"`

const (
	errNoProgram Problem = "is a PDF, whose text needs the program pdftotext where the runner is; ask the user to " +
		"install poppler-utils (apt, dnf) or poppler (brew, pacman)"
	errNoFontData Problem = "is a PDF with Chinese, Japanese or Korean fonts that pdftotext lacks the data for; " +
		"ask the user to install poppler-data where the runner is"
	errDamagedPDF Problem = "is a damaged or incomplete PDF, from which pdftotext gets no text"
	errScannedPDF Problem = "is a PDF with no text in it: its pages are scanned images, drawings or blank. " +
		"It needs OCR, or its pages saved as images"
	errHeavyPDF Problem = "is a PDF on which pdftotext crashed or needed more than 256 MiB of memory"
)

// readPDF has pdftotext read the file from its standard input, so that the program never opens a path in the Project.
func readPDF(ctx context.Context, file *io.SectionReader, out *output) error {
	program, err := exec.LookPath("pdftotext")
	if err != nil {
		return errNoProgram
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", limited, "sh", program, "-layout", "-enc", "UTF-8", "-", "-")
	var complaints logStart
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", []string{"LC_ALL=C"}, time.Second
	cmd.Stdin, cmd.Stderr = file, &complaints
	pages, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("start pdftotext: %w", err)
	}
	anyText, stopped := copyPages(out, pages)
	if stopped != nil {
		stop()
	}
	err = cmd.Wait()

	var damage Problem
	if complaints.has("Missing language pack") {
		damage, out.Warning = errNoFontData, "Some text is missing until the user installs poppler-data."
	} else if complaints.has("Syntax Error") {
		damage, out.Warning = errDamagedPDF, "pdftotext found damage in the file, so some text may be missing."
	}
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case stopped != nil && !anyText:
		return cmp.Or(damage, errScannedPDF)
	case stopped != nil:
		return stopped
	case complaints.has("Incorrect password"), complaints.has("security handler"), complaints.has("Permission Error"):
		return errEncrypted
	case failed && (!exit.Exited() || complaints.has("Out of memory")):
		return errHeavyPDF
	case failed:
		return errDamagedPDF
	case err != nil:
		return fmt.Errorf("run pdftotext: %w", err)
	case !anyText:
		return cmp.Or(damage, errScannedPDF)
	}
	return nil
}

// copyPages puts a line with its number before each page. pdftotext ends a page with a form feed.
func copyPages(out *output, from io.Reader) (anyText bool, err error) {
	pages := bufio.NewScanner(from)
	pages.Buffer(nil, maxTextBytes)
	pages.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\f'); end >= 0 {
			return end + 1, data[:end], nil
		}
		return 0, nil, nil
	})
	for number := 1; err == nil && pages.Scan(); number++ {
		if page := strings.TrimRight(pages.Text(), " \n"); page == "" {
			err = out.write(fmt.Sprintf("[Page %d has no text]\n", number))
		} else {
			anyText, err = true, out.write(fmt.Sprintf("[Page %d]\n%s\n", number, page))
		}
	}
	if errors.Is(pages.Err(), bufio.ErrTooLong) {
		return true, errLongText
	}
	return anyText, cmp.Or(err, pages.Err())
}

// logStart keeps the first 64 KiB written to it. A damaged file can draw a complaint for each of its bytes.
type logStart []byte

func (l *logStart) Write(p []byte) (int, error) {
	*l = append(*l, p[:min(len(p), 64<<10-len(*l))]...)
	return len(p), nil
}

func (l *logStart) has(words string) bool { return bytes.Contains(*l, []byte(words)) }
