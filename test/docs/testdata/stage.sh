# The repository in which each example runs, and what stands in for the reader and their agent.
# It has a remote, and the session fix-login with three turns, the checkpoint v1 and two attempts.

set -o pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
trap 'cd /; for point in ~/history "$TMPDIR/steps"; do ! mountpoint -q "$point" || agentfs -u "$point"; done' EXIT

record() { printf '%s\n' "$@" | git agent record; }
prompt() { record '{"type": "user_input", "content": {"text": "'"$1"'"}}'; }
reply() { record '{"type": "llm_response", "content": {"text": "'"$1"'"}, "usage": {"input_tokens": 1200, "output_tokens": 20}}'; }

# edit FILE LINE... and shell TYPE OUTPUT play a tool's call.
edit() {
	record '{"type": "tool_call", "content": {"tool": "edit", "input": {"path": "'"$1"'"}}}'
	printf '%s\n' "${@:2}" >"$1"
	record '{"type": "tool_result", "content": {"tool": "edit"}}'
}
shell() { record '{"type": "tool_call", "content": {"tool": "shell"}}' '{"type": "'"$1"'", "content": {"tool": "shell", "output": "'"$2"'"}}'; }

new_session() {
	export GIT_AGENT_SESSION=leap-years
	git checkout -q .
	prompt 'Make the leap year tests pass'
}

# attempt IDEA FAILURES LINE... writes leap.sh so that so many tests fail.
attempt() {
	reply "$1"
	edit leap.sh "failures=$2" "${@:3}"
	shell tool_error "$2 of 6 tests failed"
}

two_attempts() {
	new_session
	attempt 'Every eighth year' 2
	reply 'Several cases still fail.'
	git agent checkout @prompt
	attempt 'Every fourth year' 1 '# four' '# more' '# lines' '# here'
}

as_teammate() {
	git clone -q ../remote ../teammate
	cd ../teammate
}

# The reader ends what would run for ever, once it has printed something.
git() {
	[[ $* == 'agent web' || $* == 'agent events'* && $* != *--no-follow* ]] || { command git "$@"; return; }
	git-agent "${@:2}" >"$TMPDIR/printed" &
	until [[ -s $TMPDIR/printed ]]; do
		kill -0 $! || return
		git-agent checkpoint --session login >/dev/null
	done
	kill $!
	cat "$TMPDIR/printed"
	rm "$TMPDIR/printed"
}

# The demo builds into a bin/ of its own, and leaves the checkout's alone.
scripts/demo() { mkdir -p bin && unshare --map-root-user --mount sh -ec 'mount -t tmpfs tmpfs bin; scripts/demo'; }
# This is what runs these tests.
scripts/test() { test -x scripts/test; }

# That two trees differ is no failure.
diff() { command diff "$@" || (($? == 1)); }

# The benchmarks take minutes, so only their names are checked.
has_benchmarks() {
	local name known=$(go run -C "$CHECKOUT" ./bench -h 2>&1)
	for name; do grep -qE " $name( |$)" <<<"$known" || return; done
}

# A conversation is replayed from what the real client once sent; test/clients has real ones.
claude() {
	(($# == 0)) || { unshare --map-root-user --net "$CHECKOUT"/.tools/clients/node_modules/@anthropic-ai/claude-code-*64/claude "$@"; return; }
	local home="s|/home/user/project|$PWD|g; s|/home/user|$HOME|g" payload transcript
	grep -q 'hook claude-code' ~/.claude/settings.json
	transcript=$(grep -om1 '"transcript_path":"[^"]*' ../samples/claude-code/hooks.jsonl | cut -d'"' -f4 | sed "$home")
	sed "$home" ../samples/claude-code/session.jsonl | install -D /dev/stdin "$transcript"
	sed "$home" ../samples/claude-code/hooks.jsonl | while read -r payload; do git agent hook claude-code <<<"$payload"; done
}
opencode() { cat ../samples/opencode/export.json; }

{
	mkdir src
	echo 'failures=6' >leap.sh
	echo 'call()' >src/api.py
	echo '. ./leap.sh; echo 1..6; for n in 1 2 3 4 5 6; do [ $n -gt $failures ] && echo ok $n || echo not ok $n; done; exit $failures' >test.sh
	printf 'test:\n\ttrue\n' >Makefile
	printf '#!/bin/sh\ntouch migrated\n' >migrate.sh
	chmod +x migrate.sh
	printf 'module leap\ngo 1.21\n' >go.mod
	printf 'package leap\nimport "testing"\nfunc TestLeap(*testing.T) {}\n' >leap_test.go
	[[ ! -e ../events.jsonl ]] || mv ../events.jsonl .
	git add .
	git commit -qm 'Add leap years'
	git init -q --bare ../remote
	git remote add origin ../remote
	git push -qu origin main

	GIT_AGENT_SESSION=fix-login prompt 'Make the leap year tests pass'
	git agent checkpoint -m v1
	reply 'Let me look'
	git agent checkout v1
	edit leap.sh 'failures=1 # every 400 years'
	git agent switch main
	prompt 'Why does the call fail?'
	shell tool_error 'connection refused: rate limit'
	prompt 'Call it again'
	edit src/api.py 'retry(call)'
} >/dev/null
