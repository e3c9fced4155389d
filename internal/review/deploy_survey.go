package review

import "context"

// repositoryRoots returns the names of head's Applications, and whether it has any root.
func (w *workspace) repositoryRoots(ctx context.Context, options Options) (names []string, hasRoot bool, err error) {
	return nil, false, nil
}
