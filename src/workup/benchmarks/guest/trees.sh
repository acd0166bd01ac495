# For each patch in the folder $1 that plain `git apply` takes, prints its name and the id of the tree that it
# gives. Writes only to that folder, and removes it.
folder=$1
exec 2>/dev/null
if git=$(git rev-parse --absolute-git-dir) && mkdir "$folder/objects" && cp -p "$git/index" "$folder/base"; then
    export GIT_OBJECT_DIRECTORY="$folder/objects" GIT_ALTERNATE_OBJECT_DIRECTORIES="$git/objects"
    GIT_INDEX_FILE="$folder/base" git update-index -q --refresh
    export GIT_INDEX_FILE="$folder/index"
    for patch in "$folder"/*.diff; do
        # The check fails unless the files that it touches are the same in the index and in the working tree.
        cp -p "$folder/base" "$folder/index" && git apply --index --check "$patch" &&
            git apply --cached "$patch" && tree=$(git write-tree) && echo "${patch##*/} $tree"
    done
fi
rm -rf "$folder"
