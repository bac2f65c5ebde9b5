package notes

import (
	"crypto/rand"
	"strings"
)

// NextEpoch returns the state that follows a rewrite or a deletion. The node
// that is recorded last must carry it. Two copies of a session are united only
// in one epoch, since the older would bring back what was erased.
func (c Carried) NextEpoch() Carried {
	c.Epoch, c.EpochID = c.Epoch+1, strings.ToLower(rand.Text()[:12])
	return c
}

// SameEpoch reports whether two copies of a session have been through the same rewrites.
func (c Carried) SameEpoch(other Carried) bool {
	return c.Epoch == other.Epoch && c.EpochID == other.EpochID
}
