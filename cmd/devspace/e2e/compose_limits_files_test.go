//go:build compose

package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// This file has the limits of documents, outlines, replacements, attachments, undo and worktrees for
// TestComposeLimitsFromBothSidesUnderAMemoryCap.

// fileHost serves the Project alpha on the server's loopback, the only place from which it downloads over plain HTTP.
const fileHost = "127.0.0.1:8099"

func (s *stack) fileHostService() string {
	return fmt.Sprintf("  files:\n    image: devspace-sandbox:latest\n    network_mode: service:server\n    init: true\n"+
		"    entrypoint: [python3, -m, http.server, '8099', --bind, 127.0.0.1, --directory, /root/alpha]\n"+
		"    volumes: ['%s:/root:ro']\n", s.root)
}

// worked is true for a success and false for a refusal that names cause. Any other answer fails the test.
func (c *chat) worked(r result, cause string) bool {
	c.t.Helper()
	refused := r.isError || r.get("items.0.error") != nil
	if refused && !strings.Contains(r.String(), cause) {
		c.t.Fatalf("a refusal should name %q, but was: %.500s", cause, r)
	}
	return !refused
}

// changes is worked for a patch, which must change the file exactly if it succeeds.
func (c *chat) changes(project folder, name, cause string, patch args) bool {
	c.t.Helper()
	before := project.read(name)
	patch["operationId"] = newID()
	worked := c.worked(c.call("apply_patch", patch), cause)
	if changed := project.read(name) != before; changed != worked {
		c.t.Errorf("at the limit %q: worked is %v, but changed is %v", cause, worked, changed)
	}
	return worked
}

// roughly is a limit that a buffer makes inexact. It is tried at a margin from either side.
func roughly(name string, most, margin int, fits func(size int) bool) limit {
	return limit{name, most, func(n int) bool { return fits(most - margin + 2*margin*(n-most)) }}
}

// noise does not compress, so the copies for undo are as large as it is.
func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.Read(content)
	return "\x00" + string(content[1:])
}

const wordStart, wordEnd = "<w:document><w:body><w:p><w:r><w:t>first</w:t></w:r></w:p>", "</w:body></w:document>"

// wordFile has a paragraph and then body. Further entries are pairs of a name and a content.
func wordFile(method uint16, body string, pairs ...string) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for pairs = append(pairs, "word/document.xml", wordStart+body+wordEnd); len(pairs) > 0; pairs = pairs[2:] {
		entry, _ := archive.CreateHeader(&zip.FileHeader{Name: pairs[0], Method: method})
		_, _ = io.WriteString(entry, pairs[1])
	}
	_ = archive.Close()
	return file.String()
}

// pdfFile has one word, and a stream that brings it to a size.
func pdfFile(size int) string {
	const drawing = "BT /F1 10 Tf 20 780 Td (first) Tj ET"
	const ending = "\nendstream\nendobj\n"
	start, table := "%PDF-1.4\n", "xref\n0 7\n0000000000 65535 f \n"
	for i, object := range []string{
		"<</Type/Catalog/Pages 2 0 R>>\nendobj\n", "<</Type/Pages/Kids[3 0 R]/Count 1>>\nendobj\n",
		"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 5 0 R/Resources<</Font<</F1 4 0 R>>>>>>\nendobj\n",
		"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>\nendobj\n",
		fmt.Sprintf("<</Length %d>>\nstream\n%s%s", len(drawing), drawing, ending),
		"<</Length 000000000>>\nstream\n",
	} {
		table += fmt.Sprintf("%010d 00000 n \n", len(start))
		start += fmt.Sprintf("%d 0 obj\n%s", i+1, object)
	}
	end := table + "trailer\n<</Size 7/Root 1 0 R>>\nstartxref\n000000000\n%%EOF\n"
	padding := size - len(start+ending+end)
	// The two numbers that depend on the padding have a fixed width.
	start = strings.Replace(start, "Length 000000000", fmt.Sprintf("Length %09d", padding), 1)
	end = strings.Replace(end, "startxref\n000000000", fmt.Sprintf("startxref\n%09d", size-len(end)), 1)
	return start + strings.Repeat("\x00", padding) + ending + end
}

func documentLimits(c *chat, project folder) []limit {
	// Several copies are read in one call, to show that their memory does not add up.
	reads := func(name, content, cause string, copies int) bool {
		project.write(name, content)
		var files []args
		for range copies {
			files = append(files, args{"path": name})
		}
		r := c.call("read_files", args{"files": files})
		return c.worked(r, cause) && strings.Contains(r.text("items.0.content"), "first")
	}
	return []limit{
		{"bytes of a PDF", 64 << 20, func(n int) bool { return reads("a.pdf", pdfFile(n), "64 MiB", 2) }},
		{"bytes of a Word file", 64 << 20, func(n int) bool {
			return reads("a.docx", wordFile(zip.Store, "", "a", filler(n-len(wordFile(zip.Store, "", "a", "")))), "64 MiB", 1)
		}},
		{"unpacked bytes of a Word file", 64 << 20, func(n int) bool {
			n -= len(wordStart + wordEnd)
			run := "<w:p/>" + strings.Repeat(" ", 1<<20)
			return reads("a.docx", wordFile(zip.Deflate, strings.Repeat(run, n/len(run))+strings.Repeat(" ", n%len(run))), "64 MiB", 1)
		}},
		roughly("bytes of a tag", 2<<20, 8<<10, func(n int) bool {
			return reads("a.docx", wordFile(zip.Deflate, `<w:p a="`+filler(n)+`"/>`), "2 MiB", 8)
		}),
		roughly("bytes of a zip's directory", 2<<20, 16<<10, func(n int) bool {
			const entryBytes = 46 + 1
			var pairs []string
			for range n / entryBytes {
				pairs = append(pairs, "a", "")
			}
			return reads("a.docx", wordFile(zip.Store, "", pairs...), "too many entries", 8)
		}),
		{"depth of a Word file", 1000, func(n int) bool {
			return reads("a.docx", wordFile(zip.Store, strings.Repeat("<a>", n-2)+strings.Repeat("</a>", n-2)), "1,000 deep", 1)
		}},
		{"attributes of a tag", 1000, func(n int) bool {
			return reads("a.docx", wordFile(zip.Store, "<w:p"+strings.Repeat(` a=""`, n)+"/>"), "1,000 attributes", 1)
		}},
		{"bytes of a document's text", 8 << 20, func(n int) bool {
			lines := strings.Split(padded("", n-len("first\n\n")), "\n")
			const start, end = "<w:p><w:r><w:t>", "</w:t></w:r></w:p>"
			project.write("a.docx", wordFile(zip.Deflate, start+strings.Join(lines, end+start)+end))
			return c.worked(c.call("read_files", args{"files": []args{{"path": "a.docx", "offset": len(lines) + 1}}}), "8 MiB")
		}},
		{"bytes of a notebook with a version", 16 << 20, func(n int) bool {
			project.write("a.ipynb", "{\"image/png\":\n\""+strings.Repeat("A", n-19)+"\"\n}\n")
			item := c.read("a.ipynb")
			wantText(c.t, item.text("content"), "[encoded data cut]\"\n}")
			return item.get("version") != nil
		}},
		roughly("bytes of a result", 32_000, 2000, func(n int) bool {
			project.write("f", strings.Repeat(filler(999)+"\n", n/1000))
			return c.read("f").get("nextOffset") == nil
		}),
	}
}

// dense is text of a size: start, then a line over and over, then spaces.
func dense(start, line string, size int) string {
	size -= len(start)
	return start + strings.Repeat(line, size/len(line)) + strings.Repeat(" ", size%len(line))
}

func codeLimits(c *chat, project folder) []limit {
	outlines := func(name, content string) bool {
		project.write(name, content)
		return c.worked(c.call("inspect", searchArgs(args{"operation": "outline", "path": name})), "too large to outline")
	}
	// The patch breaks the file's last line, so both versions are parsed to their ends.
	checks := func(name, content string) bool {
		project.write(name, content+"\n\"end\"")
		rule := args{"find": `"end"`, "with": `"end `, "count": 1, "path": name}
		return c.ok("apply_patch", args{"operationId": newID(), "replace": []args{rule}}).get("diagnostics") != nil
	}
	const end = len("\n\"end\"")
	return []limit{
		{"bytes of an outlined file", 4 << 20, func(n int) bool {
			return outlines("a.go", dense("package a\n", "func a_function_with_a_name() { other_name(1) }\n", n))
		}},
		{"bytes of an outlined script", 1 << 20, func(n int) bool { return outlines("a.sh", dense("", "a;b\n", n)) }},
		{"tokens of an outlined file", 1 << 20, func(n int) bool { return outlines("a.c", strings.Repeat(";\n", n)) }},
		{"definitions of an outlined file", 100_000, func(n int) bool { return outlines("a.md", strings.Repeat("# a\n", n)) }},
		{"bytes of a checked file", 4 << 20, func(n int) bool { return checks("a.py", dense("", "a_name = another_name\n", n-end)) }},
		{"bytes of a checked script", 1 << 20, func(n int) bool { return checks("a.sh", dense("", "a;b\n", n-end)) }},
		{"bytes of checked YAML", 1 << 20, func(n int) bool { return checks("a.yaml", dense("", "- a\n", n-end-4)+"\n---") }},
	}
}

func replaceLimits(c *chat, project folder) []limit {
	replaces := func(content, cause string, rules ...args) bool {
		project.write("f", content)
		return c.changes(project, "f", cause, args{"replace": rules})
	}
	rule := func(find, with string, count int) args { return args{"find": find, "with": with, "count": count} }
	// spread has n matches of so many rules, in the largest file.
	spread := func(n, rules int, cause string) bool {
		var all []args
		var content strings.Builder
		for i := range rules {
			find, count := fmt.Sprintf("%02d", i), (n+i)/rules
			all = append(all, rule(find, "--", count))
			content.WriteString(strings.Repeat(find+"\n", count))
		}
		return replaces(padded(content.String(), 16<<20), cause, all...)
	}
	return []limit{
		{"replacements", 32, func(n int) bool { return spread(n, n, "32") }},
		{"matches of a replacement", 200_000, func(n int) bool { return spread(n, 1, "200000") }},
		{"matches of all replacements", 500_000, func(n int) bool { return spread(n, 32, "500,000") }},
		{"bytes of find", 64 << 10, func(n int) bool { return replaces(filler(n), "65536", rule(filler(n), "a", 1)) }},
		{"bytes of with", 64 << 10, func(n int) bool { return replaces("a", "65536", rule("a", filler(n), 1)) }},
		{"bytes of a regex", 4096, func(n int) bool {
			return replaces(filler(n), "4,096", args{"find": filler(n), "with": "a", "count": 1, "regex": true})
		}},
		{"bytes of a file before replacing", 16 << 20, func(n int) bool { return replaces(padded("a", n), "16 MiB", rule("a", "", 1)) }},
		{"bytes of a file after replacing", 16 << 20, func(n int) bool { return replaces(padded("a", n-1), "16 MiB", rule("a", "bb", 1)) }},
		{"old and new bytes of replacements", 128 << 20, func(n int) bool {
			for i := range 4 {
				project.write(fmt.Sprint("more/", i), padded(fmt.Sprint("a", i), 15<<20))
			}
			// "b" is replaced too, by as many bytes as make up the sum.
			return replaces(padded("ab", 4<<20), "128 MiB", rule("a", "c", 5), rule("b", filler(1+n-128<<20), 1))
		}},
		{"hunks that are listed", 50, func(n int) bool {
			name, body := newID(), ""
			var content strings.Builder
			for i := range n {
				fmt.Fprintf(&content, "a%d\nb\n", i)
				body += fmt.Sprintf("\n@@\n-a%d\n+c", i)
			}
			project.write(name, content.String())
			return len(c.ok("apply_patch", patchArgs("*** Update File: "+name+body, args{name: hashOf(content.String())})).list("effects.files.0.hunks")) == n
		}},
		{"bytes of an attachment", 16 << 20, func(n int) bool {
			content, name := noise(n), newID()
			project.write("offered", content)
			file := args{"download_url": "http://" + fileHost + "/offered", "file_id": name}
			saved := c.worked(c.call("apply_patch", args{"operationId": newID(), "attachment": file, "saveAs": name}), "16 MiB")
			if saved != project.exists(name) || saved && project.read(name) != content {
				c.t.Errorf("saved is %v, but the file does not agree", saved)
			}
			return saved
		}},
	}
}

// watched runs a command once the checkpoint before it is ready in time, and returns its call and its last result.
func (c *chat) watched(command string) (args, result) {
	c.t.Helper()
	eventually(c.t, "a checkpoint", func() bool {
		_, last := c.finish(c.start("true"))
		return last.get("unwatched") == nil
	})
	call := shellArgs(command)
	_, last := c.finish(c.ok("exec_command", call))
	return call, last
}

func undoLimits(c *chat, project folder) []limit {
	const largest = 16 << 20
	return []limit{
		{"waitMs of a command", 40_000, func(n int) bool {
			return c.worked(c.call("exec_command", args{"operationId": newID(), "command": "true", "waitMs": n}), "40000")
		}},
		{"bytes below the least maxOutputBytes", 0, func(n int) bool {
			return c.worked(c.call("exec_command", args{"operationId": newID(), "command": "true", "maxOutputBytes": 100 - n}), "100")
		}},
		{"changed files that are listed", 50, func(n int) bool {
			_, last := c.watched(fmt.Sprintf("mkdir d%d; cd d%[1]d; touch $(seq %[1]d)", n))
			return len(last.list("changedFiles")) == n
		}},
		{"bytes of a file with a copy", largest, func(n int) bool {
			content := noise(n)
			project.write("f", content)
			call, last := c.watched("rm f")
			r := c.call("apply_patch", revertArgs(call))
			restored := project.read("f") == content
			if !restored && (last.get("changedFiles.0.restorable") != false || r.text("notRestored.0") != "f") {
				c.t.Errorf("the lost file is not named: %s, then %s", last, r)
			}
			return restored
		}},
		{"lines of a diff", 500_000, func(n int) bool {
			c.watched(fmt.Sprintf("seq 250000 >%d", n))
			other := c.grant.chat()
			other.open("alpha")
			other.watched(fmt.Sprintf("seq 2 %d >%d", n-250_000+1, n))
			return other.ok("show_changes", args{"source": "chat"}).number("summary.removals") == 1
		}},
		{"lines of a merge", 500_000, func(n int) bool {
			c.watched(fmt.Sprintf("seq %d >f", n))
			call, _ := c.watched("sed -i 1s/1/first/ f")
			project.write("f", strings.Replace(project.read("f"), "\n499999\n", "\nlast\n", 1))
			return c.changes(project, "f", "revert_conflict", revertArgs(call))
		}},
		{"bytes of a net diff whose lines are counted", 256 << 20, func(n int) bool {
			other := c.grant.chat()
			other.open("alpha")
			// The last file is counted only if those before it are within the limit.
			other.watched(fmt.Sprintf("mkdir net; cd net; for i in $(seq 16); do yes $i%s | head -c %d >$i; done; "+
				"head -c %d 1 >rest; echo last >z", filler(4000), largest, n-16*largest))
			r := other.ok("show_changes", args{"source": "chat"})
			must(c.t, os.RemoveAll(project.path("net")))
			return !strings.Contains(r.String(), "The line counts leave out")
		}},
		// An undo may take half of the runner's memory.
		{"bytes of an undo", memoryCap / 2, func(n int) bool {
			content := noise(largest)
			for i := 0; i*largest < n; i++ {
				project.write(fmt.Sprint("large/", i), (string(rune('a'+i)) + content)[:min(largest, n-i*largest)])
			}
			call, _ := c.watched("rm -r large")
			restored := c.worked(c.call("apply_patch", revertArgs(call)), "256 MiB")
			if restored != project.exists("large") || restored && project.read("large/15")[1:] != content[:largest-1] {
				c.t.Errorf("restored is %v, but the files do not agree", restored)
			}
			must(c.t, os.RemoveAll(project.path("large")))
			return restored
		}},
	}
}

func repositoryLimits(c *chat, project folder) []limit {
	project.write(".gitignore", ".agents/\n")
	project.commitAll()
	// copied says whether a new worktree gets all of a Skill's ignored files.
	copied := func(sizes ...int) bool {
		must(c.t, os.RemoveAll(project.path(".agents")))
		for i, size := range sizes {
			project.write(fmt.Sprint(".agents/skills/a/", i), filler(size))
		}
		other := c.grant.chat()
		other.openWorktree("alpha")
		return other.run("ls .agents/skills/a | wc -l") == fmt.Sprintln(len(sizes))
	}
	return []limit{
		{"paths of a review", 50, func(n int) bool {
			return c.worked(c.call("show_changes", args{"paths": slices.Repeat([]string{"."}, n)}), "50")
		}},
		{"lines of context", 100, func(n int) bool { return c.worked(c.call("show_changes", args{"context": n}), "100") }},
		{"files copied into a worktree", 5000, func(n int) bool { return copied(make([]int, n)...) }},
		{"bytes copied into a worktree", 64 << 20, func(n int) bool { return copied(16<<20, 16<<20, 16<<20, 16<<20, n-64<<20) }},
	}
}

// largeProjectLimits needs an empty Project. Its files are hard links, which are the fastest to make.
func largeProjectLimits(c *chat, project folder) []limit {
	made := 0
	return []limit{{"files and folders that are watched", 250_000, func(n int) bool {
		for ; made < n; made++ {
			dir := project.path(fmt.Sprint("folder", made/1000))
			switch made % 1000 {
			case 0:
				must(c.t, os.Mkdir(dir, 0o755))
			case 1:
				must(c.t, os.WriteFile(dir+"/first", []byte(dir), 0o644))
			default:
				must(c.t, os.Link(dir+"/first", fmt.Sprintf("%s/a-file-of-the-project-%d.txt", dir, made)))
			}
		}
		var last result
		eventually(c.t, "a whole scan", func() bool {
			_, last = c.finish(c.start("true"))
			return last.get("unwatched") == nil || strings.Contains(last.text("unwatched"), "250,000")
		})
		return last.get("unwatched") == nil
	}}}
}
