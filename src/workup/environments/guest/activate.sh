# Finds the image's own environment, once. Activating conda takes up to a second, so its effect is saved
# as plain exports in /opt/workup/activate, which every later command reads.
keep() {
    for name; do
        eval "value=\$$name"
        printf "export %s='%s'\n" "$name" "$(printf %s "$value" | sed "s/'/'\\\\''/g")"
    done >> /opt/workup/activate
}
if [ ! -e /opt/workup/activate ]; then
    mkdir -p /opt/workup
    # Without it, Python 3.6 reads files as ASCII.
    echo 'export LANG="${LANG:-C.UTF-8}"' > /opt/workup/activate
    # Commands run as root, but the image's own user, $owner, may have packages in their home.
    while IFS=: read -r name _ id _ _ home _; do
        if [ "$id" != 0 ] && [ -d "$home" ] && { [ "$name" = "$owner" ] || [ "$id" = "$owner" ]; }; then
            HOME=$home
            keep HOME
        fi
    done < /etc/passwd || true
    for conda in /opt/miniconda3 /opt/conda /opt/miniforge3 /opt/anaconda3 /root/miniconda3 /root/miniforge3; do
        if [ -d "$conda/envs/testbed" ]; then
            # From an empty environment, since a build's variables may hold secrets.
            env -i PATH="$PATH" HOME=/root bash -c '
                conda=$1; shift
                { . "$conda/bin/activate" && conda activate testbed; } >&2 || exit
                exec /bin/sh -c "unset HOME PWD OLDPWD SHLVL PS1 _; export -p"
            ' bash "$conda" >> /opt/workup/activate
            found=yes
            break
        fi
    done
    for venv in /testbed/.venv /testbed/venv; do
        if [ -z "${found-}" ] && [ -x "$venv/bin/python" ]; then
            VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH found=yes
            keep VIRTUAL_ENV PATH
        fi
    done
fi
. /opt/workup/activate
