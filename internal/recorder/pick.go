package recorder

import "git-agent/internal/pick"

// Pick applies steps to the files, or takes them back.
var Pick = Define("pick", pick.Apply)
