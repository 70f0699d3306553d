package plan

// Layer takes a project's writes, so that the project itself never changes.
type Layer struct {
	// Project is the real path of the project's root.
	Project string
	// Files is where the writes land. With Work set, it is the upper folder of an
	// overlay at the project's own path. Without, it is a copy that the command starts in.
	Files, Work string
	// OnProtected hears, before the command starts, what the rules keep it from writing: paths
	// relative to the project, and absolute globs.
	OnProtected func(paths, globs []string) error
}
