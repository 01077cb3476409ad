#!/bin/bash
# Usage: make-manual.sh WHYSTALL FOLDER
# Writes the man pages from the program's own --help, so that the two cannot differ.
set -euo pipefail
whystall=$1 folder=$2 here=$(dirname "$0")
version=$("$whystall" --version)
commands=$("$whystall" --help | sed -nE 's/^  ([a-z]+)  +/\1 /p')

# Usage: convert PAGE SUMMARY
convert() {
    awk -v page="$1" -v summary="$2" -v version="${version#* }" -f "$here/manual.awk"
}

rm -rf "$folder"
mkdir -p "$folder"
while read -r name summary; do
    {
        "$whystall" "$name" --help | convert "whystall-$name" "$summary"
        echo '.BR whystall (1)'
    } | gzip -9n >"$folder/whystall-$name.1.gz"
done <<<"$commands"
{
    "$whystall" --help | convert whystall "say why the processor stalled, and where" | sed '$d'
    cat "$here/whystall.man"
    echo '.SH SEE ALSO'
    sed -E 's/^([a-z]+) .*/.BR whystall\\-\1 (1),/' <<<"$commands"
    printf '%s\n' '.BR perf (1)' .PP 'The manual is in' '.IR share/doc/whystall ,' \
        'under the prefix that whystall was installed in.'
} | gzip -9n >"$folder/whystall.1.gz"
