package notes

import (
	"crypto/rand"
	"strings"
)

// NextEpoch returns the state that follows a rewrite or a deletion. The node
// that is recorded last must carry it. Two copies of a session are united only
// in one epoch, since the older would bring back what was erased.
func (c Carried) NextEpoch() Carried {
	c.Epoch, c.EpochID = c.Epoch+1, c.EpochID+strings.ToLower(rand.Text()[:6])
	return c
}

// Follows reports whether this copy of a session has been through every rewrite that the other has.
func (c Carried) Follows(other Carried) bool {
	return c.Epoch >= other.Epoch && strings.HasPrefix(c.EpochID, other.EpochID)
}
