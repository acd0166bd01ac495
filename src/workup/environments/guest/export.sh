# Packs the project's files into /tmp/workup/tree.tar. If $untracked is set, unignored files count too.
set -e
out=/tmp/workup
export HOME=$out
if [ "$untracked" ]; then set -- --others --exclude-standard; else set -- --recurse-submodules; fi
if [ -e /opt/workup/paths ]; then
    cp /opt/workup/paths $out/listed
elif ! { [ -e .git ] && git config --global safe.directory '*' && git ls-files -z -c "$@" > $out/listed; }; then
    # No git to ask. This file tells the host that the list may hold ignored files.
    [ "$untracked" ] || : > .workup-unlisted
    find . \( -name .git -o -name node_modules -o -name __pycache__ -o -name '*.egg-info' -o -name '*.so' \
        -o -name .venv -o -name .tox -o -path ./venv -o -path ./target \) -prune -o ! -type d -print0 > $out/listed
fi
xargs -0 -r sh -c 'for path; do if [ -e "$path" ] || [ -L "$path" ]; then printf "./%s\0" "$path"; fi; done' sh \
    < $out/listed > $out/present
if [ ! -s $out/present ]; then
    head -c 1024 /dev/zero > $out/tree.tar
elif tar --null -cf /dev/null -T /dev/null 2>/dev/null; then
    tar --null -cf $out/tree.tar -T $out/present
else
    tr '\0' '\n' < $out/present | tar -cf $out/tree.tar -T -  # BusyBox
fi
