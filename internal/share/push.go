package share

import (
	"errors"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"git-agent/dag"
	"git-agent/internal/crashpoint"
	"git-agent/internal/fault"
	"git-agent/internal/git"
	"git-agent/internal/links"
	"git-agent/internal/secrets"
	"git-agent/refs"
)

// PushOptions describes a push.
type PushOptions struct {
	// Remote is a name or a URL. By default it is agent.remote, or the one that git push would use.
	Remote   string
	Sessions []*dag.Session
	DryRun   bool
	// Replace lets a session that was rewritten here take the place of its
	// published copy. With Force it does so even if that has steps which were never fetched.
	Replace, Force bool
	// OnlyReplace leaves out the sessions that have no such copy.
	OnlyReplace bool
	// Unfiltered lets files go that are stored without their clean filter.
	Unfiltered bool
	NoVerify   bool

	// alongside is the user's own commits whose push brought this one about.
	alongside *alongside
}

// Pushed is what became of one session.
type Pushed struct {
	dag.Selector
	// Repository is the path of the nested repository that this is about, if it is.
	Repository dag.Path `json:"repository,omitempty"`
	Remote     string   `json:"remote"`
	Status     string   `json:"status"`
	// Nodes, Files and Bytes count what the remote lacked. Files is filled in by a dry run. Bytes is before compression.
	Nodes int    `json:"nodes"`
	Files []File `json:"files,omitempty"`
	Bytes int64  `json:"bytes"`
	// HostCommits is how many of the user's own commits go along, to a remote that may have them.
	HostCommits int       `json:"host_commits,omitempty"`
	Forks       []Fork    `json:"forks,omitempty"`
	Masked      []Finding `json:"masked,omitempty"`
	Stops       []Finding `json:"stops,omitempty"`
}

// The statuses of a session after a push or a fetch.
const (
	UpToDate = "up to date"
	Sent     = "pushed"
	Ready    = "would push"
	Received = "fetched"
	Replaced = "replaced"
	Stopped  = "stopped"
	Held     = "held"
)

// Finding is something that is masked, or that stops a push. It never holds the secret.
type Finding struct {
	Problem     string   `json:"problem"`
	Node        git.ID   `json:"node,omitempty"`
	Path        git.Path `json:"path,omitempty"`
	Line        int      `json:"line,omitempty"`
	Fingerprint string   `json:"fingerprint,omitempty"`
	Hint        string   `json:"hint,omitempty"`

	blob git.ID // if set, the finding is void where the remote has this
}

// PushingVariable is set for the hooks of a push of ours.
const PushingVariable = "GIT_AGENT_PUSHING"

// mostPushes bounds the attempts. One is lost only to another clone's success.
const mostPushes = 50

// Push publishes sessions in one atomic push. One that is stopped stays behind, and the others go.
func Push(repo *dag.Repo, options PushOptions) ([]*Pushed, error) {
	r, err := openRemote(repo, options.Remote, true)
	if err != nil {
		return nil, err
	}
	p := newPusher(r, options)
	defer p.close()
	listed, err := r.list()
	if err != nil {
		return nil, err
	}
	for tries, patience := 1, 3; ; tries++ {
		results, err := p.attempt(listed)
		if err == nil || tries == mostPushes {
			return results, err
		}
		// Another clone may have been quicker, or may hold the remote's locks this moment.
		time.Sleep(rand.N(time.Duration(min(tries, 10)) * 20 * time.Millisecond))
		before, listErr := listed, error(nil)
		if listed, listErr = r.list(); listErr != nil {
			return nil, err
		}
		if !p.sessionsDiffer(before, listed) {
			if patience--; patience == 0 || !errors.Is(err, git.ErrRejected) || strings.Contains(err.Error(), "declined") {
				return nil, p.explain(err)
			}
		}
	}
}

type pusher struct {
	*remote
	PushOptions
	// rules waits for the detector, which is set up while the remote is asked.
	rules    func() error
	detector *secrets.Detector
	readers  *git.Pool

	// These are of one attempt.
	batch *git.Batch
	host  *host
}

func newPusher(r *remote, options PushOptions) *pusher {
	p := &pusher{remote: r, PushOptions: options, readers: r.git.NewPool(runtime.GOMAXPROCS(0))}
	p.rules = sync.OnceValue(func() (err error) {
		p.detector, err = newDetector(r.git, options.Sessions)
		return err
	})
	go func() { _ = p.rules() }() // whoever needs it gets the error
	return p
}

func (p *pusher) close() {
	_ = p.rules()
	p.readers.Rest()
}

func (p *pusher) sessionsDiffer(before, after []git.Ref) bool {
	a, b := p.layout.Sessions(before), p.layout.Sessions(after)
	return slices.ContainsFunc(p.Sessions, func(s *dag.Session) bool {
		key := s.Refs().Key
		return len(p.layout.Moves(key, a[key], b[key])) > 0
	})
}

func (p *pusher) explain(err error) error {
	if !errors.Is(err, git.ErrRejected) {
		return err
	}
	e := fault.New(fault.Refused, "nothing was published on %s: %w", p.remote, err)
	if p.layout == refs.DefaultLayout {
		e = e.Hint("%s", prefixHint)
	}
	return e.Hint("or send a file: git agent export -o session.bundle")
}

// plan is one session's part in a push.
type plan struct {
	*Pushed
	session  *dag.Session
	key      refs.Key
	from, to refs.Published
	// kept is what stays of from: all, or nothing if the session is replaced.
	kept     refs.Published
	replaces bool
	nodes    []dag.Commit // those that kept lacks
	// repositories is the paths at which those nodes gain a gitlink.
	repositories []git.Path

	// These two are gathered from the nodes' notes: the names that are not masked, and the nodes with filtered files.
	names    []string
	filtered map[git.ID]bool
}

func (s *plan) stop(f Finding) { s.Stops = append(s.Stops, f) }

func (p *pusher) attempt(listed []git.Ref) (results []*Pushed, err error) {
	published := p.layout.Sessions(listed)
	if err := p.catchUp(published); err != nil {
		return nil, err
	}
	p.host = newHost(p.remote, listed)
	plans, err := p.prepare(published)
	defer p.batch.Close()
	if err != nil {
		return nil, err
	}
	push := git.Push{Remote: p.name, Leased: map[string]bool{}, Negotiate: p.host.negotiate, NoVerify: p.NoVerify, Env: []string{PushingVariable + "=1"}}
	var going []*plan
	for _, s := range plans {
		if results = append(results, s.Pushed); s.Status == Stopped || s.Status == Held {
			continue
		}
		for _, u := range p.layout.Moves(s.key, s.from, s.to) {
			push.Updates, push.Leased[u.Name] = append(push.Updates, u), s.replaces
		}
		going = append(going, s)
	}
	if p.DryRun {
		return results, nil
	}
	if len(push.Updates) > 0 {
		if err := errors.Join(p.batch.Flush(), p.batch.Sync()); err != nil {
			return nil, err
		}
		crashpoint.Pass("push prepared")
		track := p.prepareTracking(going)
		if err := p.git.Push(push); err != nil {
			return nil, err
		}
		crashpoint.Pass("pushed")
		_ = commitRefs(p.git, track) // the next push or fetch makes up for it
	}
	if p.alongside == nil {
		p.approve(going)
	}
	return results, nil
}

// catchUp fetches the objects of the published copies that have moved on. It changes no session here.
func (p *pusher) catchUp(published map[refs.Key]refs.Published) error {
	ours := map[refs.Key]refs.Published{}
	for _, s := range p.Sessions {
		if there, ok := published[s.Refs().Key]; ok {
			ours[s.Refs().Key] = there
		}
	}
	if len(ours) == 0 {
		return nil
	}
	tracked, err := p.tracked(sortedKeys(ours)...)
	if err != nil {
		return err
	}
	return p.download(ours, tracked)
}

// prepare decides what each session sends, and adds its masked notes to a new batch.
func (p *pusher) prepare(published map[refs.Key]refs.Published) (plans []*plan, err error) {
	p.batch = p.git.NewBatch()
	if p.DryRun {
		p.batch = p.git.NewScratch()
	}
	for _, session := range p.Sessions {
		key := session.Refs().Key
		if slices.ContainsFunc(plans, func(s *plan) bool { return s.key == key }) {
			continue
		}
		s := &plan{Pushed: &Pushed{Selector: session.ID(), Remote: p.String()}, session: session, key: key, from: published[key], filtered: map[git.ID]bool{}}
		if err := p.prepareOne(s); fault.Is(err, fault.Invalid) {
			s.stop(Finding{Problem: err.Error(), Hint: "'git agent fsck' checks the copy here"})
		} else if err != nil {
			return nil, err
		}
		switch {
		case p.OnlyReplace && !s.replaces && len(s.Stops) == 0:
			continue
		case len(s.Stops) > 0 && s.Status != Held:
			s.Status = Stopped
		case s.Status != "":
		case len(p.layout.Moves(key, s.from, s.to)) == 0:
			s.Status = UpToDate
		case p.DryRun:
			s.Status = Ready
		case s.replaces:
			s.Status = Replaced
		default:
			s.Status = Sent
		}
		plans = append(plans, s)
	}
	return plans, nil
}

func (p *pusher) prepareOne(s *plan) (err error) {
	if err := p.compareEpochs(s); err != nil || len(s.Stops) > 0 || p.OnlyReplace && !s.replaces {
		return err
	}
	if s.kept = s.from; s.replaces {
		s.kept = refs.Published{Links: s.from.Links}
	}
	moved, forks := unite(p.repo, s.kept.Branches, s.session.Refs().Branches)
	s.to, s.Forks = refs.Published{Branches: refs.Branches{}, Notes: s.kept.Notes}, forks
	maps.Copy(s.to.Branches, s.kept.Branches)
	maps.Copy(s.to.Branches, moved)

	mine, err := p.git.ReadRefs(s.key.Links())
	if err != nil {
		return err
	}
	if s.to.Links, err = links.Unite(p.git, p.batch, s.kept.Links, mine[0]); err != nil || len(moved) == 0 && s.kept.Notes != "" {
		return err
	}
	until := tipsOf(s.kept.Branches)
	if s.kept.Notes == "" { // plain git has pushed the nodes alone
		until = nil
	}
	p.readCommitsAhead(s.session, until)
	if s.nodes, err = p.repo.Commits(s.key, s.session.Tips(), until); err != nil {
		return err
	}
	s.Nodes = len(s.nodes)
	var histories []*history
	var group errgroup.Group
	group.Go(func() (err error) {
		p.readTreesAhead(s.nodes)
		histories, err = p.histories(s)
		return err
	})
	// The notes are scanned first: a secret that they show is then known in files too.
	group.Go(func() error { return p.publishNotes(s) })
	if err := group.Wait(); err != nil {
		return err
	}
	p.reviewNames(s, moved)
	return p.reviewFiles(s, histories)
}

// prepareTracking starts to work out, during the push, the updates that note what the remote has after it.
func (p *pusher) prepareTracking(plans []*plan) func() ([]git.RefUpdate, error) {
	keys, shared := make([]refs.Key, len(plans)), make([]string, len(plans))
	for i, s := range plans {
		keys[i], shared[i] = s.key, s.key.Shared()
	}
	var updates []git.RefUpdate
	var group errgroup.Group
	group.Go(func() error {
		p.readers.Rest()
		p.git.Warm()
		tracked, err1 := p.tracked(keys...)
		old, err2 := p.git.ReadRefs(shared...)
		for i, s := range plans {
			updates = append(updates, git.RefUpdate{Name: shared[i], Old: old[i], New: s.to.Notes})
			updates = append(updates, p.tracking.Moves(s.key, tracked[s.key], s.to)...)
		}
		return errors.Join(err1, err2)
	})
	return func() ([]git.RefUpdate, error) {
		err := group.Wait()
		return updates, err
	}
}
