# Applies the patch at $1 as the official harness does: four commands in turn, with the tree reset between them.
# A reset walks the whole tree, so those that can change nothing are left out.
patch=$1
git apply --verbose "$patch" && exit
# The first reset discards what the image's own set-up left in the tree.
edited=$(git status --porcelain --untracked-files=no)
[ -z "$edited" ] || git checkout -- .
[ -z "$edited$(git clean -fd)" ] || echo "workup: the reset changed the tree"
git apply --verbose --3way "$patch" && exit
[ -z "$(git ls-files --unmerged)" ] || { git checkout -- .; git clean -fd; }
git apply --verbose --reject "$patch" && exit
git checkout -- .
git clean -fd
patch --batch --forward --fuzz=5 -p1 -i "$patch" || git apply --check --reverse "$patch"
