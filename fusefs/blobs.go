package fusefs

import (
	"io"
	"sync"

	"git-agent/internal/git"
	"git-agent/internal/memo"
)

const (
	// largestHeld is the size up to which a file is kept in memory. A larger one goes through a spool.
	largestHeld = 2 << 20
	// How far reading runs ahead of a reader, within one folder.
	aheadBytes = 4 << 20
	aheadFiles = 256
)

// blobs reads the sizes and contents of blobs, many to a round trip.
// The kernel's page cache keeps what was read, so little is kept here.
type blobs struct {
	pool  *git.Pool
	sizes *memo.Cache[git.ID, int64]

	mu      sync.Mutex // makes it one step to find a fetch absent and to start it
	fetches *memo.Cache[git.ID, *fetch]
}

// fetch is a blob that has been asked for.
type fetch struct {
	done chan struct{}
	data []byte
	err  error
}

func newBlobs(repo *git.Repo) *blobs {
	return &blobs{pool: repo.NewPool(4), sizes: memo.New[git.ID, int64](400_000), fetches: memo.New[git.ID, *fetch](32 << 20)}
}

// measure learns the sizes of a folder's files. Those it cannot learn are left to size, which reports why.
func (b *blobs) measure(tree git.Tree) {
	var unknown []git.ID
	for _, e := range tree {
		if _, known := b.sizes.Get(e.ID); !known && isBlob(e) {
			unknown = append(unknown, e.ID)
		}
	}
	if len(unknown) > 0 {
		_ = b.learn(unknown)
	}
}

func (b *blobs) learn(ids []git.ID) error {
	infos, err := b.pool.Infos(ids)
	for i, info := range infos {
		if info.ID == ids[i] && info.Kind == git.KindBlob {
			b.sizes.Put(ids[i], info.Size, 1)
		}
	}
	return err
}

func (b *blobs) size(id git.ID) (int64, error) {
	if size, known := b.sizes.Get(id); known {
		return size, nil
	}
	if err := b.learn([]git.ID{id}); err != nil {
		return 0, err
	}
	if size, known := b.sizes.Get(id); known {
		return size, nil
	}
	return 0, git.Missing(id)
}

// content returns a blob. If git must be asked, it goes on to the neighbours while the caller reads.
func (b *blobs) content(id git.ID, neighbours func() git.Tree) ([]byte, error) {
	f, ok := b.fetches.Get(id)
	if !ok {
		f = b.start(id, neighbours())
	}
	if <-f.done; f.err != nil {
		// The fault may be that of another blob in the same request.
		b.fetches.Delete(id)
		f = b.start(id, nil)
		<-f.done
	}
	return f.data, f.err
}

func (b *blobs) start(id git.ID, neighbours git.Tree) *fetch {
	b.mu.Lock()
	defer b.mu.Unlock()
	var ids []git.ID
	var fetches []*fetch
	var total int64
	add := func(id git.ID, size int64) {
		f := &fetch{done: make(chan struct{})}
		ids, fetches, total = append(ids, id), append(fetches, f), total+size
		b.fetches.Put(id, f, 256+int(size))
	}
	if f, ok := b.fetches.Get(id); ok {
		return f
	}
	size, _ := b.sizes.Get(id)
	add(id, size)
	for _, e := range neighbours[:min(len(neighbours), aheadFiles)] {
		// A size is known once the folder has been listed, so reading one file by name fetches no other.
		size, known := b.sizes.Get(e.ID)
		if _, asked := b.fetches.Get(e.ID); known && !asked && size <= largestHeld && total < aheadBytes {
			add(e.ID, size)
		}
	}
	go b.run(ids, fetches)
	return fetches[0]
}

func (b *blobs) run(ids []git.ID, fetches []*fetch) {
	finished := 0
	err := b.pool.Stream(ids, func(i int, size int64, content io.Reader) error {
		data := make([]byte, size)
		if _, err := io.ReadFull(content, data); err != nil {
			return err
		}
		fetches[i].data = data
		close(fetches[i].done)
		finished++
		return nil
	})
	for i := finished; i < len(fetches); i++ {
		b.fetches.Delete(ids[i])
		fetches[i].err = err
		close(fetches[i].done)
	}
}
