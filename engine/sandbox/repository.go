package sandbox

import "paddock/engine/sandbox/internal/plan"

// ListRepositoryDirs returns the git directories that a commit in project writes.
func ListRepositoryDirs(project string) []string { return plan.ListRepositoryDirs(project) }
