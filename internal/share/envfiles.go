package share

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"git-agent/dag"
	"git-agent/internal/git"
)

// mostFolders bounds the search for .env files, so that a push costs the same in a huge tree.
const mostFolders = 300

// envFiles finds the worktree's .env files: those that the sessions' last
// captures skipped, and those in the folders nearest to the top. Ignored folders are not entered.
func envFiles(g *git.Repo, sessions []*dag.Session) (files []string, err error) {
	for _, s := range sessions {
		skipped, _ := s.Last().Skipped() // damaged notes show when they are published
		for _, skip := range skipped {
			if isEnvFile(skip.Path.Name()) && filepath.IsLocal(string(skip.Path)) {
				files = append(files, string(skip.Path))
			}
		}
	}
	for folders, opened := []git.Path{"."}, 0; len(folders) > 0; {
		var below []git.Path
		for _, folder := range folders {
			for _, entry := range readFolder(filepath.Join(g.Root, string(folder))) {
				if name := entry.Name(); entry.IsDir() && name != ".git" && name != "node_modules" {
					below = append(below, git.Path(path.Join(string(folder), name)))
				} else if !entry.IsDir() && isEnvFile(name) {
					files = append(files, path.Join(string(folder), name))
				}
			}
		}
		if opened += len(folders); opened >= mostFolders || len(below) == 0 {
			break
		}
		if folders, err = notIgnored(g, below, mostFolders-opened); err != nil {
			return nil, err
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// notIgnored returns the first folders that git does not ignore, up to most of them. There may be thousands, so it asks in batches.
func notIgnored(g *git.Repo, folders []git.Path, most int) (found []git.Path, err error) {
	for len(folders) > 0 && len(found) < most {
		asked := folders[:min(len(folders), max(most, 64))]
		ignored, err := g.Ignored(asked)
		if err != nil {
			return nil, err
		}
		for i, folder := range asked {
			if !ignored[i] {
				found = append(found, folder)
			}
		}
		folders = folders[len(asked):]
	}
	return found[:min(len(found), most)], nil
}

func isEnvFile(name string) bool {
	if slices.Contains([]string{".example", ".sample", ".template", ".dist"}, path.Ext(name)) || name == "example.env" || name == "sample.env" {
		return false
	}
	return strings.HasPrefix(name, ".env.") || strings.HasSuffix(name, ".env") || name == ".envrc" || name == ".dev.vars"
}

func readEnvFile(path string) string {
	// A pipe would never end, and some secret managers serve .env as one.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return string(content)
}

// readFolder is os.ReadDir without the sorting.
func readFolder(path string) []fs.DirEntry {
	folder, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(-1)
	return entries
}
