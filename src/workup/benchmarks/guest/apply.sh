# Applies the patch at $1 as the official harness does: four commands in turn, with the tree reset between them.
patch=$1
git apply --verbose "$patch" && exit
# A reset also discards what the image's own set-up left in the tree.
[ -z "$(git status --porcelain)" ] || echo "workup: the reset changed the tree"
for command in "git apply --verbose --3way" "git apply --verbose --reject" "patch --batch --forward --fuzz=5 -p1 -i"; do
    git checkout -- .
    git clean -fd
    $command "$patch" && exit
done
git apply --check --reverse "$patch"
