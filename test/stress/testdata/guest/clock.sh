# Sets the guest's clock back and forth while git agent works.
grep -q 'User Mode Linux' /proc/cpuinfo || { echo 'this sets the clock, so it runs in a guest only'; exit 1; }

failed=0
same() { [[ $2 == "$3" ]] || { echo "$1: got '$2', want '$3'"; failed=1; }; }
jump() { date -s "$1" >/dev/null; }
prompt() { echo '{"type":"user_input","content":"'"$1"'"}' | git agent record "${@:2}"; }
ids() { grep -o '"id":"[0-9a-f]\{40\}"' | cut -d'"' -f4 | xargs; }
live() { git agent sessions | awk '/ live / { print ($1 == "*" ? $2 : $1) }' | sort | xargs; }
recorder() { git agent daemon status --json 2>/dev/null | grep -o '"pid":[0-9]*' || true; }
eventually() { for _ in {1..30}; do eval "$1" && return; sleep 1; done; }

# No edit is missed, though size, inode and modification time stay, and no step is out of order.
nodes=("$(prompt start)")
first_recorder=$(recorder)
for by in '-1 second' '+5 years' '-20 years' '+15 years'; do
	for when in before after; do
		[[ $when == before ]] || jump "$by"
		text=$((1000 + ${#nodes[@]}))
		touch -r f "$TMPDIR/time"
		echo $text >f
		touch -r "$TMPDIR/time" f
		mkdir -p d && touch "d/$text"
		sleep 0.1 # so that the capture trusts the times that it sees
		nodes+=("$(prompt "$text")")
		same "f $when $by" "$(git show "${nodes[-1]}:f")" $text
		same "the files in d $when $by" "$(git ls-tree "${nodes[-1]}:d" | wc -l)" $((${#nodes[@]} - 1))
	done
	same "the last prompt after $by" "$(git agent show --json @prompt | ids)" "${nodes[-1]}"
done
same 'the log' "$(git agent log --json | tac | ids)" "${nodes[*]}"
same 'the events' "$(git agent events --after 0 --no-follow --json | ids)" "${nodes[*]}"

# A rewind and its undo, with unsaved work and a jump between them.
echo 9999 >f
git agent checkout "${nodes[1]}" >/dev/null
same 'f after the rewind' "$(<f)" 1001
jump '-1 day'
git agent undo >/dev/null
same 'f after the undo' "$(<f)" 9999

# A step that is recorded after the clock went back is still news.
prompt latest >/dev/null
cursor=$(git agent events --after 0 --no-follow --json | tail -1 | grep -o '"cursor":"[^"]*' | cut -d'"' -f4)
git agent events --json >"$TMPDIR/followed" &
follower=$!
eventually '[[ -s $TMPDIR/followed ]]'
jump '-1 year'
news="$(prompt old-session) $(prompt new-session --session new)"
same 'the events after a cursor' "$(git agent events --after "$cursor" --session default --no-follow --json | ids)" "${news% *}"
eventually '[[ $(ids <"$TMPDIR/followed") == "$news" ]]'
same 'the events that were followed' "$(ids <"$TMPDIR/followed")" "$news"
kill $follower

# A session is live by its last step, and a jump keeps none live for good.
same 'live at first' "$(live)" 'default new'
jump '-1 minute'
same 'live after a small jump' "$(live)" 'default new'
jump '-1 day'
same 'live after a jump back' "$(live)" ''
prompt again --session default >/dev/null
same 'live after a step' "$(live)" default
same 'the session last active' "$(git agent show --json @ | grep -o '"session":"[^"]*"')" '"session":"default"'
jump '+1 week'
same 'live after a jump forward' "$(live)" ''

# A rewind spares what another live session has written since, whatever the times say.
mine=$(prompt mine --session default)
jump '-1 minute'
echo theirs >theirs
git agent checkpoint --session new >/dev/null
git agent checkout --session default "$mine" >/dev/null 2>&1 && code=0 || code=$?
same "the exit code of a rewind over another session's file" $code 1

# The recorder counts idle time by a clock that does not jump.
if [[ ${GIT_AGENT_WATCH-} != 0 ]]; then
	same 'the recorder after all jumps' "$(recorder)" "${first_recorder:-a recorder}"
	git agent daemon stop >/dev/null
	git config agent.idleSeconds 3
	prompt idle >/dev/null
	jump '-1 year'
	eventually '! pgrep -x git-agent >/dev/null'
	same 'the recorder after its idle time' "$(recorder)" ''
fi

git agent fsck
git fsck --strict --no-dangling --no-progress
exit $failed
