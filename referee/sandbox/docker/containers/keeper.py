"""The keeper: a shell that is a container's main program, and tidies up after each process of the bot.

It has no more rights than the bot, so nothing that must stay secret rests on it. After a process it kills
all others, empties the writable folders, and says `clean` if the next process would start as the first did.
Its stdin is a lifeline: when the referee dies that ends, and so does the container.
"""

CLEAN = b"clean\n"
FIFO_FOLDER = "/run/io"

# `look` fails if a file is left, and prints all else that a process can change and the next would inherit or
# trip over. Its paths are relative, since each walk from the root is slow on some storage drivers.
_TIDYING = """
exec 2>/dev/null
look() {
    for folder in /tmp /dev/shm /dev/mqueue; do
        cd $folder && [ -r . ] && [ -w . ] && echo usable
        for file in * .[!.]* ..?*; do [ -e "$file" ] || [ -L "$file" ] && return 1; done
    done
    ulimit -a; ulimit -Ha
    cd /proc
    read -r line <$$/stat; set -- $line; echo "${19} ${41}"
    read -r line <$$/oom_score_adj; echo "$line"
    for file in sysvipc/*; do { read -r _; read -r line; } <$file; echo "$line"; done
    { read -r _; read -r _ _ _ _ _ _ closing _; } <net/sockstat; echo "$closing"
}
is_fresh() { seen=$(look) && [ "$seen" = "$fresh" ]; }
tidy() {
    kill -9 -1; wait
    while kill -9 -1; do (:); done
    is_fresh || { find /tmp /dev/shm /dev/mqueue -mindepth 1 -delete; is_fresh; } && echo clean || echo dirty
}
fresh=$(look)
"""

# As PID 1 it cannot be killed from inside, and reaps orphans while it waits for the bot. A line with a word
# starts the bot, and the keeper answers with its exit status. An empty line makes the watcher kill the bot,
# again and again, since it may not have started yet.
WITH_FIFOS = f"""{_TIDYING}
exec 3<&0
while read -r order; do
    [ "$order" ] || continue
    (read -r _ <&3; while :; do kill -9 -1; done) &
    (exec "$@" 2>{FIFO_FOLDER}/e >{FIFO_FOLDER}/o <{FIFO_FOLDER}/i 3<&-)
    echo $?
    tidy
done
"""

# Here the engine starts each process, and each line asks the keeper to tidy up.
WITHOUT_FIFOS = f"{_TIDYING}\nwhile read -r _; do tidy; done"

# The parent of a process that the engine starts. Its empty line shows that it did start, since the engine
# writes its own failures to stdout, where they would pass for the bot's reply.
PARENT = 'read -r _; echo; read -r _ || exit; exec 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); exit $?'
