#!/bin/bash
# As an ordinary user: clones the last commit, installs it, deletes the clone, and runs the main job.
set -euo pipefail
cd "$(dirname "$0")"
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
git clone --quiet "file://$(git rev-parse --show-toplevel)" "$folder/clone"
cp main-job.sh "$folder"
cd "$folder"

as_user=(env -i "HOME=$folder" "PATH=$folder/prefix/bin:/usr/bin:/bin")
if [ "$(id -u)" = 0 ]; then
    chown -R nobody: "$folder"
    as_user+=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi
"${as_user[@]}" make -C clone install PREFIX="$folder/prefix" CMAKE_FLAGS="${CMAKE_FLAGS-}" |
    tail -n 20
rm -rf clone
"${as_user[@]}" bash main-job.sh
