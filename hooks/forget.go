package hooks

import (
	"os"
	"time"
)

// mayGoOn is how long after its last line an agent may be thought to have a conversation open.
const mayGoOn = 7 * 24 * time.Hour

// Forget drops the state of a session that has been deleted. Of a conversation that may go on
// it keeps where the transcripts end, or the next hook would record the deleted replies again.
func Forget(commonDir, session string) error {
	if !Knows(commonDir, session) {
		return nil
	}
	return withState(commonDir, session, func(s *state) error {
		ends := map[string]*tail{}
		for path := range s.Tails {
			if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) < mayGoOn {
				ends[path] = &tail{Offset: info.Size()}
			}
		}
		if *s = (state{file: s.file, Tails: ends}); len(ends) == 0 {
			return os.Remove(sessionPath(commonDir, session))
		}
		return nil
	})
}
