package fsutil

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// Stamp returns a value that changes when any of the files is written,
// replaced, created or removed.
func Stamp(paths ...string) string {
	var stamp []byte
	for _, path := range paths {
		var st unix.Stat_t
		if unix.Stat(path, &st) == nil {
			for _, n := range []int64{int64(st.Ino), st.Size, st.Mtim.Nano(), st.Ctim.Nano()} {
				stamp = append(strconv.AppendInt(stamp, n, 36), ' ')
			}
		}
		stamp = append(stamp, ';')
	}
	return string(stamp)
}
