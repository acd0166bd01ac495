# Brings the tree up to date from the parcel that `parcel.py` made.
parcel=/testbed/.workup-parcel
xargs -0 -r sh -c '
    for path; do
        path=./$path
        folder=${path%/*} name=${path##*/}
        if [ -e "$path" ] || [ -L "$path" ]; then rm -rf "$path"; fi
        # Byte-code is not always checked against its source, and its folder would pass for a package.
        if [ "${name%.py}" != "$name" ] && [ -d "$folder/__pycache__" ]; then
            rm -f "$folder/__pycache__/${name%.py}".*.pyc
            rmdir "$folder/__pycache__" 2>/dev/null
        fi
        rmdir -p "$folder" 2>/dev/null
    done; true' sh < $parcel/outdated
# With -m each file is newer than whatever was built from its older self.
if [ -s $parcel/files.tar ]; then tar -xmof $parcel/files.tar; fi
mkdir -p /opt/workup
mv $parcel/paths /opt/workup/paths
rm -r $parcel
