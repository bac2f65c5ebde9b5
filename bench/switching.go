package main

import (
	"fmt"
	"os"
	"strings"
)

func init() { register("switching", benchSwitching) }

// benchSwitching times the commands that move between attempts, beside plain git with a commit for each.
func benchSwitching(b *bench) {
	for _, files := range []int{1000, 20_000} {
		ours, theirs := b.small(files), b.small(files)
		ours.agent("checkpoint")
		ours.agent("switch", "-c", "other")
		theirs.git("switch", "-qc", "other")
		ours.edit(smallFile)
		ours.agent("checkpoint")
		theirs.edit(smallFile)
		theirs.git("commit", "-qam", "other")

		// In each round $to is the attempt that the files are not at, and $new a name that is not taken.
		command := func(r *repo, name, line string, changes bool) contender {
			round, copied := 0, b.scratch().dir
			var before string
			return contender{
				name: name,
				prepare: func() {
					round, before = round+1, string(r.read(smallFile))
					must(os.RemoveAll(copied))
				},
				run: func() {
					r.git(strings.Fields(strings.NewReplacer("$to", []string{"other", "main"}[round%2], "$new", fmt.Sprint("b", round), "$dir", copied).Replace(line))...)
				},
				verify: func() {
					check((string(r.read(smallFile)) != before) == changes, "%s: the file should have changed: %t", line, changes)
					check(!strings.Contains(line, "$dir") || exists(copied+"/"+smallFile), "%s wrote no file", line)
				},
			}
		}
		for _, row := range []struct {
			name, ours, theirs string
			changes            bool
		}{
			{"switch", "switch $to", "switch $to", true},
			{"undo", "undo", "switch -", true},
			{"branch NAME", "branch $new", "branch $new", false},
			{"checkout --dry-run", "checkout --dry-run main", "diff --name-status main", false},
			{"checkout --to", "checkout main --to $dir", "checkout-index --all --prefix=$dir/", false},
			{"checkout -- PATH", "checkout $to -- " + smallFile, "restore --source=$to " + smallFile, true},
		} {
			if row.name == "checkout -- PATH" { // which adds to the branch that it is on
				ours.agent("switch", "-c", "third")
			}
			verb, _, _ := strings.Cut(row.theirs, " ")
			t := b.raceFor(1, 5, command(ours, "", "agent "+row.ours, row.changes), command(theirs, "git "+verb, row.theirs, row.changes))
			b.beside(fmt.Sprintf("`%s`, %d,000 files", row.name, files/1000), t[0], t[1])
		}
	}
}
