package git

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// IsBinary reports whether git takes content for binary.
func IsBinary(content []byte) bool { return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0 }

// MergeText merges into ours the change from base to theirs. Conflicts get markers with the given labels.
func (r *Repo) MergeText(ours, base, theirs []byte, ourLabel, theirLabel string) (merged []byte, clean bool, err error) {
	dir, err := os.MkdirTemp("", "git-agent-merge-")
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	args := []string{"merge-file", "--stdout", "-L", ourLabel, "-L", "base", "-L", theirLabel}
	for i, content := range [][]byte{ours, base, theirs} {
		args = append(args, filepath.Join(dir, strconv.Itoa(i)))
		if err := os.WriteFile(args[len(args)-1], content, 0o600); err != nil {
			return nil, false, err
		}
	}
	cmd := r.Plumbing(args...)
	merged, err = Output(cmd, nil)
	if conflicts := cmd.ProcessState.ExitCode(); conflicts >= 0 && conflicts < 128 {
		return merged, conflicts == 0, nil
	}
	return nil, false, err
}

// Renames returns the new path of each file that git takes for renamed between two trees.
func (r *Repo) Renames(from, to ID) (map[Path]Path, error) {
	out, err := r.Run("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", from.String(), to.String())
	renames := map[Path]Path{}
	for fields := strings.FieldsFunc(out, isNul); len(fields) >= 3; fields = fields[3:] {
		renames[Path(fields[1])] = Path(fields[2])
	}
	return renames, err
}

// Clean stores content as git add would at that path, through its filter and with its line ends.
func (r *Repo) Clean(path Path, content []byte) (ID, error) {
	out, err := Output(r.Plumbing("-c", "core.safecrlf=false", "hash-object", "-w", "--stdin", "--path="+string(path)), content)
	if err != nil {
		return "", err
	}
	return ParseID(strings.TrimSpace(string(out)))
}

// Size is how much differs between two trees.
type Size struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// Sizes measures the change between each pair of trees, in one run of git.
func (r *Repo) Sizes(pairs [][2]ID) ([]Size, error) {
	input := []byte{}
	for _, pair := range pairs {
		input = append(input, pair[0].String()+" "+pair[1].String()+"\n"...)
	}
	out, err := Output(r.Plumbing("diff-tree", "--stdin", "-r", "-M", "--numstat", "--ignore-cr-at-eol"), input)
	sizes := make([]Size, 0, len(pairs))
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(line, "\t", 3)
		if len(fields) < 3 { // git repeats the pair
			sizes = append(sizes, Size{})
		} else if len(sizes) > 0 {
			added, _ := strconv.Atoi(fields[0]) // a binary file has a dash
			removed, _ := strconv.Atoi(fields[1])
			size := &sizes[len(sizes)-1]
			size.Files, size.Added, size.Removed = size.Files+1, size.Added+added, size.Removed+removed
		}
	}
	return append(sizes, make([]Size, max(0, len(pairs)-len(sizes)))...), err
}
