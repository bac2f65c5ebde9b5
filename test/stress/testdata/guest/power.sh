# Checks what earlier boots were promised, and then records and rewinds until the power goes.
trap 'echo "line $LINENO failed: $BASH_COMMAND"' ERR

# The first command after a cut needs no repair by hand.
git agent checkpoint >/dev/null
git agent log --all --json >"$TMPDIR/log"
git rev-list --objects --glob=refs/agents >"$TMPDIR/objects"
while read -r kind id text _; do
	case $kind in
	node) grep -q "\"id\":\"$id\".*\"$text\"" "$TMPDIR/log" && grep -q "^$id" "$TMPDIR/objects" ;;
	blob) grep -q "^$id" "$TMPDIR/objects" ;;
	esac || { echo "lost: $kind $id $text"; exit 1; }
done <"$ROOT/promises"
git agent fsck
git fsck --strict --no-dangling --no-progress

boot=$(wc -l <"$ROOT/promises")
for ((round = 0; ; round++)); do
	text=step-$boot-$round
	mkdir -p "d$((round % 3))"
	echo "$text" >"d$((round % 3))/f$((round % 5))"
	id=$(echo '{"type":"tool_result","content":"'"$text"'"}' | git agent record)
	echo "promise node $id $text ."
	echo "promise blob $(git hash-object --stdin <<<"$text") $text ."
	((round % 4 == 0)) && earlier=$id
	((round % 4 == 3)) || continue

	# Work that is on the disk and in no node, which the rewind overwrites.
	echo "unsaved-$text" >f
	sync f
	echo "promise blob $(git hash-object f) unsaved-$text ."
	git agent checkout "$earlier" >/dev/null
done
