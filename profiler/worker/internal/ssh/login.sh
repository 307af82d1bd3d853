# The far side of a login, for any POSIX sh. It arrives on standard input, followed by one line
# that calls it. Lines that start with "gputop-login" are for the client.

say() { printf '\ngputop-login %s\n' "$*"; }

digest() {
	{ sha256sum || shasum -a 256; } <"$1" 2>/dev/null
}

matches() {
	[ -f "$1" ] && [ -x "$1" ] || return
	case $(digest "$1") in "$hash "*) ;; *) false ;; esac
}

# receive takes the binary from standard input. A copy that is cut short never gets its name.
receive() {
	part=$bin.$(uname -n).$$
	digest /dev/null >/dev/null || { say no-digest; exit 1; }
	(umask 077 && mkdir -p "$cache" && : >"$part") || { say no-room "$cache"; exit 1; }
	trap 'rm -f "$part"' EXIT
	trap 'exit 1' HUP INT TERM PIPE
	say send "$cache"
	if ! { head -c "$size" >"$part" && chmod 700 "$part"; }; then
		say no-room "$cache"
		exit 1
	fi
	matches "$part" || { say no-match "$cache"; exit 1; }
	mv -f "$part" "$bin"
	trap - EXIT HUP INT TERM PIPE
	find "$cache" -name 'gputop-*' -type f -mtime +30 -exec rm -f {} + 2>/dev/null
}

# find_gputop PLATFORM HASH SIZE sets bin.
find_gputop() {
	hash=$2 size=$3
	cache=${XDG_CACHE_HOME:-$HOME/.cache}/gputop
	platform=$(uname -sm | sed 's/x86_64/amd64/; s/aarch64/arm64/; s/ /\//' | tr '[:upper:]' '[:lower:]')
	installed=$(command -v gputop)
	bin=$cache/gputop-$hash
	if [ "$platform" != "$1" ]; then
		bin=$installed
		[ -n "$bin" ] || { say other-platform "$platform"; exit 1; }
	elif matches "$installed"; then
		bin=$installed
	elif matches "$bin"; then
		touch "$bin" 2>/dev/null
	else
		receive
	fi
}

# A launcher in a queue reads no input, so it would not notice that the client has gone. A write
# to the client does.
watch_client() {
	trap '' PIPE
	while sleep 1 2>/dev/null && kill -0 $$ 2>/dev/null; do
		echo >&2 || kill -s TERM -- -$$ || kill $$
	done
}

# start [LAUNCHER...]
start() {
	if [ $# != 0 ]; then
		watch_client </dev/null >/dev/null &
	fi
	say start
	exec "$@" "$bin" worker
}
