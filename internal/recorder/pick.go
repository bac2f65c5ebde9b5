package recorder

import "git-agent/dag"

// Pick applies steps to the files, or takes them back.
var Pick = Define("pick", (*dag.Repo).Pick)
