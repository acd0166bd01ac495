# The project's Dockerfile put the tree in $workdir, with what it built there. That becomes /testbed, and a link
# keeps the old path working. The arguments are names that show a folder to hold the tree.
for name; do
    if [ -e "$workdir/$name" ] && [ "${workdir#/testbed}" = "$workdir" ]; then
        mv /testbed/.workup-parcel "$workdir"
        cd /
        rm -rf /testbed
        mv "$workdir" /testbed
        ln -s /testbed "$workdir"
        cd /testbed
        break
    fi
done
set --
