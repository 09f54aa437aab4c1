package skills

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files"
)

const inRepo = "project/.agents/skills/"

// machine is a home folder with a Project and a folder for each source.
type machine struct {
	*testing.T
	home     string
	root     *files.Root
	settings api.ContextSettings
}

func newMachine(t *testing.T) *machine {
	m := &machine{T: t}
	var err error
	m.home, err = filepath.EvalSymlinks(t.TempDir())
	m.must(err)
	m.must(os.Mkdir(m.path("project"), 0o755))
	m.root, err = files.Open(m.path("project"), []string{m.path("project/config")})
	m.must(err)
	t.Cleanup(func() { _ = m.root.Close() })
	m.settings = api.ContextSettings{
		SkillPaths: []string{m.path("extra")}, UserSkillDirs: []string{m.path("user"), m.path("agent")},
		AdminSkillDir: m.path("admin"), ConfigSkillDir: m.path("project/config/skills"),
	}
	return m
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) equal(got, want any) {
	m.Helper()
	if got != want {
		m.Fatalf("got  %v\nwant %v", got, want)
	}
}

func (m *machine) path(name string) string { return filepath.Join(m.home, name) }

func (m *machine) write(name, content string) {
	m.must(os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	m.must(os.WriteFile(m.path(name), []byte(content), 0o644))
}

func (m *machine) link(name, target string) {
	m.must(os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	m.must(os.Symlink(m.path(target), m.path(name)))
}

func (m *machine) add(description string, dirs ...string) {
	for _, dir := range dirs {
		m.write(dir+"/SKILL.md", "---\nname: "+filepath.Base(dir)+"\ndescription: "+description+"\n---\nBody\n")
	}
}

func (m *machine) search(query string) api.SkillPage {
	page, err := Search(m.root, m.settings, api.SkillQuery{Query: query, Limit: maxLimit})
	m.must(err)
	return page
}

func (m *machine) load(id string) (api.Skill, error) {
	return Load(m.Context(), m.root, m.settings, api.SkillRequest{SkillID: id})
}

func (m *machine) names(query string) string {
	var names []string
	for _, s := range m.search(query).Skills {
		if s.Trust != api.BundledTrusted {
			names = append(names, s.Name)
		}
	}
	return strings.Join(names, " ")
}

func (m *machine) read(id, name string) (string, api.Code) {
	file, _, err := Open(m.root, m.settings, []string{id}, Scheme+id+"/"+name)
	if err != nil {
		m.equal(err.Error() != "" && !strings.Contains(err.Error(), m.home), true)
		return "", api.CodeOf(err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(file)
	m.must(err)
	return string(content), ""
}

func TestEverySourceLoadsWithItsTrust(t *testing.T) {
	m := newMachine(t)
	m.add("d", "extra/a", inRepo+"group/b", "user/c", "agent/d", "admin/e", "project/config/skills/f", "single")
	m.add("d\ndisable-model-invocation: true", "user/manual")
	m.settings.SkillPaths = append(m.settings.SkillPaths, m.path("single/SKILL.md"))
	var got []string
	page := m.search("*")
	for _, found := range page.Skills {
		m.equal(regexp.MustCompile(`^skill_[0-9a-f]{64}$`).MatchString(found.SkillID), true)
		loaded, err := m.load(found.SkillID)
		m.must(err)
		m.equal(loaded.ResourceRoot, "skill://"+found.SkillID+"/")
		content, _ := m.read(found.SkillID, "SKILL.md")
		m.equal(content, loaded.Content)
		got = append(got, fmt.Sprint(found.Name, " ", loaded.Trust, " ", loaded.Provenance.Source, " ", found.ExplicitOnly))
	}
	m.equal(len(page.Skipped), 0)
	m.equal(strings.Join(got, "\n"), `a user_trusted explicit false
single user_trusted explicit false
b repository_untrusted repository true
c user_trusted user false
manual user_trusted user true
d user_trusted user false
e admin_trusted admin false
f user_trusted devspace false
long-commands bundled_trusted bundled false
task-handoff bundled_trusted bundled false`)
}

func TestIDsSurviveEditsAndWorktrees(t *testing.T) {
	project, worktree := newMachine(t), newMachine(t)
	project.add("before", inRepo+"x", "user/x")
	worktree.add("after", inRepo+"x")
	both := project.search("x").Skills
	project.equal(both[0].SkillID, worktree.search("x").Skills[0].SkillID)
	project.equal(both[0].SkillID == both[1].SkillID, false)
}

func TestDisabledSkillsAreGoneEverywhere(t *testing.T) {
	m := newMachine(t)
	m.add("d", "user/a", "user/ab", "user/b", "admin/c", inRepo+"d", "store/e")
	m.link("user/e", "store/e")
	id := m.search("a").Skills[0].SkillID
	m.settings.DisabledSkillPaths = []string{m.path("user/a"), m.path("user/b/SKILL.md"), m.path("admin"),
		m.path(inRepo + "d"), m.path("store")}
	m.equal(m.names("*"), "ab")
	_, err := m.load(id)
	m.equal(api.CodeOf(err), api.SkillNotFound)
	_, code := m.read(id, "SKILL.md")
	m.equal(code, api.SkillNotFound)
}

func TestRankingAndPaging(t *testing.T) {
	m := newMachine(t)
	m.add("Run and triage Go tests", "user/go-test")
	m.add("Deploy after the tests pass", "user/deploy")
	m.add("Test a deploy preview", "user/a-deploy-check")
	m.add("运行数据库迁移", "user/zh")
	for query, want := range map[string]string{
		"go tests triage": "go-test deploy a-deploy-check", "DEPLOY": "deploy a-deploy-check", "previews?": "a-deploy-check",
		"数据库": "zh", "nothing": "", "paint a fence in the rain": "",
	} {
		m.equal(m.names(query), want)
	}
	m.equal(m.search("dev server").Skills[0].Name, "long-commands")
	for offset, want := range map[int]int{0: 4, 4: 2, 9: 0} {
		page, err := Search(m.root, m.settings, api.SkillQuery{Query: "*", Offset: offset, Limit: 4})
		m.must(err)
		m.equal(fmt.Sprint(len(page.Skills), page.Total), fmt.Sprint(want, 6))
	}
	_, err := Search(m.root, m.settings, api.SkillQuery{Query: " ? "})
	m.equal(api.CodeOf(err), api.InvalidInput)
}

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	m := newMachine(t)
	text := func(name string) string {
		return "---\r\nname: " + name + "\r\ndescription: >\r\n  two --- \r\n  lines\r\nmetadata: {a: 1}\r\n---\r\nBody\r\n---\r\n"
	}
	m.write("user/bom/SKILL.md", "\uFEFF"+text("bom"))
	m.write("user/full/SKILL.md", text("full")+strings.Repeat("x", maxWholeBytes-len(text("full"))))
	m.write("user/wide/SKILL.md", "\xFF\xFE"+strings.Join(strings.Split(text("wide"), ""), "\x00")+"\x00")
	m.write("user/名/SKILL.md", text("名"))
	reasons := map[string]string{}
	for name, bad := range map[string][2]string{
		"yaml": {"---\nname: a\ndescription: Use when: x\n---\n", "line 3"}, "plain": {"# Title\n", "front matter"},
		"nbsp":     {"---\nname: a\ndescription:\u00a0x\n---\n", "Line 3 has a no-break space or the like (U+00A0)"},
		"indent":   {"\n---\nname: a\ndescription: >\n\u00a0\u00a0x\n---\n", "Line 5 has a no-break space"},
		"dashes":   {"---\u202f\nname: a\ndescription: x\n---\n", "Line 1 has a no-break space or the like (U+202F)"},
		"flag":     {"---\nname: a\ndescription: x\ndisable-model-invocation:\u00a0true\n---\n", "Line 4 has a no-break space"},
		"harmless": {"---\nname: a\u00a0b\ndescription: a: b\n---\n", "needs quotes"},
		"nameless": {"---\n---\n", "needs both"}, "list": {"---\nname: [a]\n---\n", "not valid YAML"},
	} {
		m.write("user/"+name+"/SKILL.md", bad[0])
		reasons["(user)/"+name+"/SKILL.md"] = bad[1]
	}
	m.write(inRepo+"pipe/x", "")
	m.must(unix.Mkfifo(m.path(inRepo+"pipe/SKILL.md"), 0o644))
	reasons[".agents/skills/pipe/SKILL.md"] = "not a file"
	m.equal(m.names("*"), "bom full wide 名")
	page := m.search("wide")
	m.equal(page.Skills[0].Description, "two --- lines")
	loaded, err := m.load(page.Skills[0].SkillID)
	m.must(err)
	m.equal(loaded.Content, text("wide"))
	m.equal(len(page.Skipped), len(reasons))
	for _, skipped := range page.Skipped {
		if reason := reasons[skipped.Path]; reason == "" || !strings.Contains(skipped.Reason, reason) {
			t.Errorf("skipped %+v", skipped)
		}
	}
}

func TestTheUsersLinksAreFollowedAndAProjectsStayInside(t *testing.T) {
	m := newMachine(t)
	m.add("d", "store/linked", "store/tree/deep", "store/outside", "project/shared/inside",
		"project/shared/file", "dotfiles/whole", "project/config/private")
	m.link("user/linked", "store/linked")
	m.link("user/twice", "store/linked")
	m.link("user/tree", "store/tree")
	m.link("user/loop", "user")
	m.link("agent", "dotfiles")
	m.link(inRepo+"inside", "project/shared/inside")
	m.link(inRepo+"file/SKILL.md", "project/shared/file/SKILL.md")
	m.link(inRepo+"outside", "store/outside")
	m.link(inRepo+"private", "project/config/private")
	m.link(inRepo+"leak/SKILL.md", "store/outside/SKILL.md")
	m.link("user/file/SKILL.md", "store/outside/SKILL.md")
	m.equal(m.names("*"), "file inside outside linked deep whole")
	skipped := m.search("*").Skipped
	m.equal(len(skipped), 3)
	m.equal(strings.Contains(fmt.Sprint(skipped), m.home), false)
}

func TestScansAreBounded(t *testing.T) {
	m := newMachine(t)
	m.add("d", "admin/1/2/3/deepest", "admin/1/2/3/4/beyond", "admin/node_modules/x", "user/a", "user/a/inner")
	for n := range maxEntries - 1 {
		m.must(os.Link(m.path("user/a/SKILL.md"), m.path(fmt.Sprint("user/file", n))))
	}
	m.equal(m.names("*"), "a deepest")
	m.equal(len(m.search("*").Skipped), 0)
	m.write("user/one-more", "")
	m.equal(strings.Contains(fmt.Sprint(m.search("*").Skipped), "stopped"), true)
	m.equal(m.names("deepest"), "deepest")
}

func TestReadsStayInALoadedSkill(t *testing.T) {
	m := newMachine(t)
	for _, dir := range []string{"user/mine", inRepo + "theirs"} {
		m.add("d", dir)
		m.write(dir+"/refs/how.md", "how")
		m.write(dir+"/../sibling", "SECRET")
		m.link(dir+"/in", dir+"/refs/how.md")
		m.link(dir+"/out", dir+"/../sibling")
		id := m.search(filepath.Base(dir)).Skills[0].SkillID
		for name, want := range map[string]string{
			"refs/how.md": "how", "/refs/how.md": "how", "in": "how", "out": "path_denied", "../sibling": "path_denied",
			"missing": "not_found", "refs": "is_directory", "": "is_directory",
		} {
			content, code := m.read(id, name)
			m.equal(content+string(code), want)
		}
		_, _, err := Open(m.root, m.settings, nil, Scheme+id+"/refs/how.md")
		m.equal(api.CodeOf(err), api.SkillNotLoaded)
	}
	id := m.search("task-handoff").Skills[0].SkillID
	for name, want := range map[string]api.Code{"../long-commands/SKILL.md": api.PathDenied,
		"x": api.NotFound, "": api.IsDirectory} {
		_, code := m.read(id, name)
		m.equal(code, want)
	}
}

func TestPagesFitTheirRoom(t *testing.T) {
	m := newMachine(t)
	for n := range 40 {
		m.add(`x`+strings.Repeat(`"`, 1000), fmt.Sprint("user/", n))
		m.write(fmt.Sprint("user/", strings.Repeat("\x01", 200), n, "/SKILL.md"), "no front matter")
	}
	query := api.SkillQuery{Workspace: api.Workspace{AnswerBytes: 6000}, Query: "x", Limit: maxLimit}
	names := map[string]bool{}
	for query.Offset < 40 {
		page, err := Search(m.root, m.settings, query)
		m.must(err)
		m.equal(len(page.Skills) > 0 && clip.JSONSize(page) <= 6000, true)
		if query.Offset == 0 {
			m.equal(fmt.Sprint(len(page.Skipped), page.MoreSkipped), "1 39")
		}
		for _, s := range page.Skills {
			names[s.Name] = true
		}
		query.Offset += len(page.Skills)
	}
	m.equal(len(names), 40)
}

func TestFieldsThatAreNotUsedCostNothing(t *testing.T) {
	for _, field := range []string{
		"argument-hint: [version] [--dry-run]", "when_to_use: Use when: x", "tools: a\ntools: b", "model:\u00a0x",
		"metadata:\n\tname: other\n  x: [", "hooks:\n- a: *b", "note: \"never closed", "作者: @me",
	} {
		m, err := parse("---\n" + field + "\nname: ship\n" + field + "\ndescription: >\n  Ship\n\n  it\n" + field +
			"\ndisable-model-invocation: true\n---\n")
		if want := (manifest{name: "ship", description: "Ship it", explicitOnly: true}); err != nil || m != want {
			t.Errorf("%q: %+v, %v", field, m, err)
		}
	}
}

func TestOpenAIPolicyMakesASkillExplicitOnly(t *testing.T) {
	m := newMachine(t)
	m.add("d", "user/deploy")
	for policy, want := range map[string]bool{
		"policy:\n  allow_implicit_invocation: false\n": true, "policy:\n  allow_implicit_invocation: true\n": false,
		"\uFEFFinterface: a: b\r\npolicy: {allow_implicit_invocation: False}\r\n": true, "interface: a: b\n": false,
		"policy:\n\tallow_implicit_invocation: false\n": true, "": false,
	} {
		m.write("user/deploy/agents/openai.yaml", policy)
		m.equal(fmt.Sprint(policy, m.search("deploy").Skills[0].ExplicitOnly), fmt.Sprint(policy, want))
	}
}

func TestALongManifestLoadsItsStart(t *testing.T) {
	m := newMachine(t)
	text := "---\nname: guide\ndescription: d\n---\n" + strings.Repeat("\"guidance\"\n", 7000)
	m.link(inRepo+"guide/SKILL.md", "project/shared.md")
	m.write("project/shared.md", text[:maxWholeBytes])
	id := m.search("guide").Skills[0].SkillID
	loaded, err := m.load(id)
	m.must(err)
	m.equal(loaded.Content == text[:maxWholeBytes] && loaded.NextOffset == 0, true)

	m.write("project/shared.md", text[:maxWholeBytes+1])
	loaded, err = m.load(id)
	m.must(err)
	m.equal(clip.JSONSize(loaded) <= api.Workspace{}.Room() && loaded.NextOffset > 2000, true)
	whole, _ := m.read(id, "SKILL.md")
	m.equal(loaded.Content+strings.Join(strings.SplitAfter(whole, "\n")[loaded.NextOffset-1:], ""), text[:maxWholeBytes+1])
}

func TestASkillWhoseFilesAreLinkedOneByOne(t *testing.T) {
	m := newMachine(t)
	m.add("d", "dotfiles/plan")
	m.write("dotfiles/plan/caf\u00e9.md", "how")
	m.write("dotfiles/plan/unlinked", "SECRET")
	m.write("dotfiles/key", "SECRET")
	m.link("user/plan/SKILL.md", "dotfiles/plan/SKILL.md")
	m.link("user/plan/caf\u00e9.md", "dotfiles/plan/caf\u00e9.md")
	m.link("user/plan/key", "dotfiles/key")
	id := m.search("plan").Skills[0].SkillID
	for name, want := range map[string]string{
		"caf\u00e9.md": "how", "key": "path_denied", "unlinked": "not_found", "../../dotfiles/plan/unlinked": "path_denied",
	} {
		content, code := m.read(id, name)
		m.equal(content+string(code), want)
	}
	_, _, err := Open(m.root, m.settings, []string{id}, Scheme+id+"/cafe\u0301.md")
	m.equal(strings.Contains(err.Error(), `caf\u00e9.md`), true)

	m.must(os.Remove(m.path("user/plan/SKILL.md")))
	m.link("user/plan/SKILL.md", "dotfiles/key")
	for _, name := range []string{"SKILL.md", "key"} {
		_, code := m.read(id, name)
		m.equal(code, api.PathDenied)
	}
}
