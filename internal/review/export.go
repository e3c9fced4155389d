package review

import (
	"context"
	"errors"

	"github.com/rbacbot/rbacbot/internal/report"
)

func lintExport(ctx context.Context, options Options) (*report.Report, error) {
	return nil, errors.ErrUnsupported
}
