package object

// Strings lists the strings in a Helm value at any depth, keys included.
func Strings(value any) (found []string) {
	switch v := value.(type) {
	case string:
		return []string{v}
	case []any:
		for _, item := range v {
			found = append(found, Strings(item)...)
		}
	case map[string]any:
		for key, item := range v {
			found = append(append(found, key), Strings(item)...)
		}
	}
	return found
}
