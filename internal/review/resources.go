package review

import "github.com/rbacbot/rbacbot/internal/rules/coverage"

var resourcesOf = coverage.Resources
