package notes

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"os"

	"git-agent/internal/git"
)

// authorAt returns the name under which a worktree numbers its entries. Its
// place alone would not do: a new clone at the same path, as in CI, would give
// out numbers that the old one has published. If the salt is lost, a new series begins.
func authorAt(repo *git.Repo, place string) string {
	path := repo.SharedPath("salt")
	salt, _ := os.ReadFile(path)
	if len(salt) == 0 {
		salt = []byte(rand.Text())
		_ = os.WriteFile(path, salt, 0o666)
	}
	sum := sha256.Sum256(append(salt, place...))
	return hex.EncodeToString(sum[:5])
}
