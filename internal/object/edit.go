package object

// Edit replaces the lines Line to EndLine of a file with Text. EndLine = Line − 1
// inserts before Line, and an insertion at line 1 of a missing file creates it.
//
// Text is whole lines, each ending in "\n"; empty text deletes. Applying an edit
// gives the new lines the file's own line ends and keeps its byte-order mark.
type Edit struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	EndLine int    `json:"endLine"`
	Text    string `json:"text"`
}
