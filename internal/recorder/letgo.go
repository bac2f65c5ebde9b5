package recorder

import "git-agent/dag"

// LetGo has the recorder close the packs that another process has deleted.
var LetGo = Define("let-go", func(repo *dag.Repo, nothing struct{}) (struct{}, error) {
	repo.LetGo()
	return nothing, nil
})
