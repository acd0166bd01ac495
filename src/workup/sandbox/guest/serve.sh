# The first process of every sandbox. It takes commands on standard input and answers on standard output,
# in sections that each begin with the command's mark and a word. When its input closes it ends, and so does
# the sandbox. Nothing inside can kill the first process, and `kill -1` spares it.
[ $$ = 1 ] || exit
control=/dev/.workup
trap : HUP INT QUIT TERM
exec 2>&1 3<&0
cd /

say() { printf '%s%s %s\n' "$mark" "$1" "$2"; }

# Killed processes count against the limit until they are reaped, and a shell that cannot fork exits.
end_everything() {
    tries=0
    while kill -9 -1 2>/dev/null && [ $((tries += 1)) -lt 20000 ]; do jobs >/dev/null; done
}

# How often the kernel has enforced a limit: say_count LIMIT COUNTER FILE_IN_CGROUP_V2 FILE_IN_V1
say_count() {
    for file in /sys/fs/cgroup/$3 /sys/fs/cgroup/$4; do
        [ -r $file ] && while read -r name count; do [ "$name" = $2 ] && say $1 "$count"; done <$file
    done
}

say_files() {
    for file; do
        [ -f "$file" ] && [ -r "$file" ] && say name && printf %s "$file" && say content && cat -- "$file"
    done
}

# run SIZE VICTIMS. The victims are -1 for every process, or 0 for our own group, which a service has left.
run() {
    mkdir -p $control/job && head -c "$1" | tar -xf - -C $control/job || exit
    # The host speaks when the command is over or must be. If the host is gone, the read fails.
    { trap '' HUP TERM; read -r _ victims; kill -9 "${victims:--1}"; } <&3 >/dev/null 2>&1 &
    watcher=$!
    # In the foreground, since background jobs ignore SIGINT. Through cat, so it never holds our own output.
    { { trap : HUP INT QUIT TERM; sh $control/job/run 2>&1; say exit $?; } </dev/null 3<&- |
        { trap '' HUP INT QUIT TERM; exec cat; }; } 2>/dev/null
    say over
    wait $watcher 2>/dev/null
    if [ "$2" = -1 ]; then end_everything; fi
    say_count memory oom_kill memory.events memory/memory.oom_control
    say_count processes max pids.events pids/pids.events
    say free
    df -Pk /testbed
    say files
    [ -r $control/job/collect ] && (. $control/job/collect) </dev/null 2>/dev/null
    rm -rf $control/job
    say done
}

for tool in cat df head mkdir rm tar; do command -v $tool >/dev/null || say lacks $tool; done
for path in /testbed /testbed/*; do [ -O "$path" ] || [ ! -e "$path" ] || say foreign; done
# Docker starts a container much sooner if it sets up no network at all, but then it names no host either.
[ -s /etc/hosts ] || printf '127.0.0.1 localhost sandbox\n::1 ip6-localhost\n' 2>/dev/null >/etc/hosts
say done
while read -r verb mark size victims; do
    if [ "$verb" = run ]; then run "$size" "$victims"; fi
done
