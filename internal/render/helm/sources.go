package helm

import "slices"

// sources returns the text of the template's file, and of those that define its helpers.
func (t *Template) sources() []string {
	texts := []string{t.file.Text}
	for _, helper := range t.Helpers {
		if helper != nil && !slices.Contains(texts, helper.File.Text) {
			texts = append(texts, helper.File.Text)
		}
	}
	return texts
}
