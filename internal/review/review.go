package review

import (
	"context"
	"errors"

	"github.com/rbacbot/rbacbot/internal/report"
)

// Review compares head with its merge base. An error means that it could not do the job.
func Review(context.Context, Options) (*report.Report, error) {
	return nil, errors.ErrUnsupported
}
