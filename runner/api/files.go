package api

// FileVersion identifies a file's contents. Two versions are equal if their hashes are.
type FileVersion struct {
	// ContentHash is "sha256:" and the hex digest of the raw bytes.
	ContentHash string `json:"contentHash"`
	MtimeNs     string `json:"mtimeNs"`
}

// FileWindow asks for some lines of a file. Zero means the default.
type FileWindow struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	// LineNumbers puts each line's number and a tab before it.
	LineNumbers bool `json:"lineNumbers,omitempty"`
	// Encoding is a WHATWG label.
	Encoding string `json:"encoding,omitempty"`
}

// ReadRequest asks for parts of files of the Project, or of loaded Skills.
type ReadRequest struct {
	Workspace    Workspace    `json:"workspace"`
	Files        []FileWindow `json:"files"`
	LoadedSkills []string     `json:"loadedSkills,omitempty"`
}

// ReadResult has one item for each window, in order.
type ReadResult struct {
	Items []FileItem    `json:"items"`
	Delta []Instruction `json:"delta,omitempty"`
}

// PageInfo describes the lines that a read gave, and their file.
type PageInfo struct {
	TotalLines *int   `json:"totalLines,omitempty"`
	NextOffset int    `json:"nextOffset,omitempty"`
	CutLines   []int  `json:"cutLines,omitempty"`
	Encoding   string `json:"encoding,omitempty"`
	// ExtractedFrom is "pdf" or "docx" if the lines are that document's text. Warning says why some may be missing.
	ExtractedFrom string `json:"extractedFrom,omitempty"`
	Warning       string `json:"warning,omitempty"`
}

// FileItem is a window's text, an image, or an error.
type FileItem struct {
	Path    string       `json:"path"`
	Content *string      `json:"content,omitempty"`
	Version *FileVersion `json:"version,omitempty"`
	PageInfo
	MimeType string `json:"mimeType,omitempty"`
	// Image is moved by the server into an MCP image block.
	Image []byte `json:"image,omitempty"`
	// Provenance is set when the text is not the repository's.
	Provenance *Provenance `json:"provenance,omitempty"`
	Error      *ItemError  `json:"error,omitempty"`
}

// The operations of a Search.
const (
	Grep = "grep"
	Glob = "glob"
	List = "ls"
	// Outline lists the definitions of a file, and Symbol shows those of a name.
	Outline = "outline"
	Symbol  = "symbol"
	// Read gives a file's lines, so that one call can both search and read.
	Read = "read"
)

// What a grep gives: its matching lines, or their number in each file.
const (
	OutputLines = "lines"
	OutputFiles = "files"
)

// Search is one operation of inspect. Zero means the default.
type Search struct {
	Operation      string `json:"operation"`
	Path           string `json:"path,omitempty"`
	Offset         int    `json:"offset,omitempty"`
	Limit          int    `json:"limit,omitempty"`
	Pattern        string `json:"pattern,omitempty"`
	Include        string `json:"include,omitempty"`
	Context        int    `json:"context,omitempty"`
	IgnoreCase     bool   `json:"ignoreCase,omitempty"`
	Literal        bool   `json:"literal,omitempty"`
	IncludeIgnored bool   `json:"includeIgnored,omitempty"`
	Output         string `json:"output,omitempty"`
}

// InspectRequest asks for searches of the Project.
type InspectRequest struct {
	Workspace Workspace `json:"workspace"`
	Searches  []Search  `json:"searches"`
}

// InspectResult has one item for each search, in order.
type InspectResult struct {
	Items []SearchItem  `json:"items"`
	Delta []Instruction `json:"delta,omitempty"`
}

// SearchItem is the lines that a search found, or its error.
type SearchItem struct {
	Operation string  `json:"operation"`
	Path      string  `json:"path"`
	Result    *string `json:"result,omitempty"`
	Truncated bool    `json:"truncated,omitempty"`
	// Total is set for a grep that is truncated.
	Total *GrepTotal `json:"total,omitempty"`
	// PageInfo is set for a read.
	PageInfo
	Error *ItemError `json:"error,omitempty"`
}

// GrepTotal counts all that a grep matches, shown or not.
type GrepTotal struct {
	Files int `json:"files"`
	Lines int `json:"lines"`
	// AtLeast is set if the count could not be finished.
	AtLeast bool `json:"atLeast,omitempty"`
}
