# For each patch in the folder $1 that plain `git apply` takes, prints its name and the id of the tree that it gives.
# Writes only to that folder, and removes it.
folder=$1
git=$(git rev-parse --absolute-git-dir) && mkdir "$folder/objects" && for patch in "$folder"/*.diff; do
    cp -p "$git/index" "$folder/index" || break
    export GIT_INDEX_FILE="$folder/index" GIT_OBJECT_DIRECTORY="$folder/objects" GIT_ALTERNATE_OBJECT_DIRECTORIES="$git/objects"
    # The check fails unless the files that it touches are the same in the index and in the working tree.
    git apply --index --check "$patch" && git apply --cached "$patch" && tree=$(git write-tree) && echo "${patch##*/} $tree"
done 2>/dev/null
rm -rf "$folder"
