package git

import (
	"os"

	"git-agent/internal/fault"
)

// InitInside makes a folder of the worktree, in which nothing is tracked, a worktree of its own.
func (r *Repo) InitInside(dir string) error {
	if r.IsStore() {
		return InitStore(dir)
	}
	env := withoutVariables(os.Environ(), repositoryVariables...)
	if tracked, err := Output(command(dir, env, "ls-files"), nil); err != nil {
		return err
	} else if len(tracked) > 0 {
		return fault.New(fault.Refused, "%s holds files of the repository %s, so it cannot be recorded apart from it", dir, r.Root).
			Hint("give the session a new folder, a clone or a 'git worktree'")
	}
	// A store would not be found there. Without a commit, 'git add' in the outer repository would fail.
	for _, args := range [][]string{
		{"init", "--quiet", "--template="},
		{
			"-c", "user.name=" + BuiltInIdentity.Name, "-c", "user.email=" + BuiltInIdentity.Email, "-c", "core.hooksPath=" + os.DevNull,
			"commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message=Start",
		},
	} {
		if _, err := Output(command(dir, env, args...), nil); err != nil {
			return err
		}
	}
	return nil
}
