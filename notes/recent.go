package notes

import "slices"

type remembered struct {
	event        string
	conversation *Sequence
}

// Remember keeps an event's conversation at hand for the session's next few, which mostly go on from it.
func (w *Writer) Remember(event string, conversation *Sequence) {
	const most = 8
	recent := w.catalog.recent
	w.catalog.recent = append(slices.Delete(recent, 0, max(0, len(recent)+1-most)), remembered{event, conversation})
}

// Recall returns what Remember was given, or nil.
func (w *Writer) Recall(event string) *Sequence {
	for _, r := range w.catalog.recent {
		if r.event == event {
			return r.conversation
		}
	}
	return nil
}
