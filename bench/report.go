package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

type row struct{ name, ours, peers, ratio, target, result string }

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

// faster reports the target that ours is factor times faster than the fastest of the peers.
func (b *bench) faster(name string, factor float64, ours timing, peers ...timing) {
	peers = slices.SortedFunc(slices.Values(peers), func(x, y timing) int { return cmp.Compare(x.median, y.median) })
	var listed []string
	for _, p := range peers {
		listed = append(listed, p.String())
	}
	ratio := float64(peers[0].median) / float64(ours.median)
	target := fmt.Sprintf("%g× faster", factor)
	if factor == 1 {
		target = "no slower"
	}
	b.rows = append(b.rows, row{name, millis(ours.median), strings.Join(listed, "; "),
		fmt.Sprintf("%.2f× the speed", ratio), target, verdict(ratio >= factor)})
}

// within reports the target that ours takes at most factor times as long as base.
func (b *bench) within(name string, factor float64, ours, base timing) {
	ratio := float64(ours.median) / float64(base.median)
	b.rows = append(b.rows, row{name, millis(ours.median), base.String(),
		fmt.Sprintf("%.2f× the time", ratio), fmt.Sprintf("within %g×", factor), verdict(ratio <= factor)})
}

// beside reports a time next to the nearest plain git, with no target.
func (b *bench) beside(name string, ours, base timing) {
	ratio := fmt.Sprintf("%.2f× the time", float64(ours.median)/float64(base.median))
	b.rows = append(b.rows, row{name: name, ours: millis(ours.median), peers: base.String(), ratio: ratio})
}

// under reports the target that a quantity stays below a limit. The aside may be empty.
func (b *bench) under(name string, limit, value float64, unit, aside string) {
	ours := fmt.Sprintf("%.1f %s", value, unit)
	if aside != "" {
		ours += " (" + aside + ")"
	}
	b.rows = append(b.rows, row{name: name, ours: ours,
		target: fmt.Sprintf("under %g %s", limit, unit), result: verdict(value < limit)})
}

func (t timing) String() string { return t.name + ": " + millis(t.median) }

func millis(d time.Duration) string {
	if d >= 100*time.Millisecond {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1e3)
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1e3)
}

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }

// noteVersion adds a program to the line under the table.
func (s *suite) noteVersion(version string) {
	if !slices.Contains(s.versions, version) {
		s.versions = append(s.versions, version)
	}
}

func (s *suite) print() {
	fmt.Println("| Benchmark | Ours | Peers | Ratio | Target | Result |\n|---|---|---|---|---|---|")
	for _, r := range s.rows {
		fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", r.name, r.ours, r.peers, r.ratio, r.target, r.result)
	}
	fmt.Printf("\nMedians on %s; %s, %s.\n", s.hardware(), runtime.Version(), strings.Join(s.versions, ", "))
}

// hardware leaves out whatever the system does not tell.
func (s *suite) hardware() string {
	facts := []string{fmt.Sprintf("%d %s cores", runtime.NumCPU(), runtime.GOARCH)}
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpuinfo); model != nil {
		facts = append(facts, string(model[1]))
	}
	for _, argv := range [][]string{{"uname", "-sr"}, {"findmnt", "-fno", "FSTYPE", "-T", s.work}} {
		if out, err := exec.Command(argv[0], argv[1:]...).Output(); err == nil {
			facts = append(facts, strings.TrimSpace(string(out)))
		}
	}
	return strings.Join(facts, ", ")
}
