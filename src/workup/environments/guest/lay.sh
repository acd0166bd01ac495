# Brings the tree up to date from the parcel that `parcel.py` made.
parcel=/testbed/.workup-parcel
# Byte-code goes with its source, since it is not always checked against it.
xargs -0 -r sh -c '
    for path; do
        printf "%s\0" "$path"
        name=${path##*/}
        case $name in *.py) printf "%s\0" "${path%/*}/__pycache__/${name%.py}".*.pyc ;; esac
    done' sh < $parcel/outdated | xargs -0 -r rm -rf 2>/dev/null || true
# An empty folder would pass for a Python package.
xargs -0 -r rmdir < $parcel/folders 2>/dev/null || true
# With -m each file is newer than whatever was built from its older self.
if [ -s $parcel/files.tar ]; then tar -xmof $parcel/files.tar; fi
mkdir -p /opt/workup
mv $parcel/paths /opt/workup/paths
rm -r $parcel
