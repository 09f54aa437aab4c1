package api

// SkillQuery asks for one page of the Skills that match a query.
type SkillQuery struct {
	Workspace Workspace `json:"workspace"`
	Query     string    `json:"query"`
	Offset    int       `json:"offset"`
	Limit     int       `json:"limit"`
}

// SkillPage is one page of a ranked search.
type SkillPage struct {
	Skills  []SkillSummary `json:"skills"`
	Total   int            `json:"total"`
	Skipped []SkippedSkill `json:"skipped,omitempty"`
	// MoreSkipped counts the unusable Skills that Skipped has no room for.
	MoreSkipped int `json:"moreSkipped,omitempty"`
}

// SkillSummary is what a search shows of a Skill.
type SkillSummary struct {
	SkillID      string `json:"skillId"`
	Name         string `json:"name"`
	Description  string `json:"description"`
	Trust        string `json:"trust"`
	ExplicitOnly bool   `json:"explicitOnly,omitempty"`
}

// SkippedSkill is a manifest that could not be used.
type SkippedSkill struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// SkillRequest asks for one Skill's manifest.
type SkillRequest struct {
	Workspace Workspace `json:"workspace"`
	SkillID   string    `json:"skillId"`
}

// Skill is a loaded manifest.
type Skill struct {
	SkillID      string     `json:"skillId"`
	Trust        string     `json:"trust"`
	ResourceRoot string     `json:"resourceRoot"`
	Content      string     `json:"content"`
	Provenance   Provenance `json:"provenance"`
	// NextOffset and CutLines are those of a read, for a manifest too large to load whole.
	NextOffset int   `json:"nextOffset,omitempty"`
	CutLines   []int `json:"cutLines,omitempty"`
}
