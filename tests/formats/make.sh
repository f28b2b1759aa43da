#!/bin/sh
# Usage: make.sh SHELL NAME, as in `make.sh target/release/ballroom format-2`.
set -eu
here=$(dirname "$0")
shell=$1
folder=$here/$2
mkdir "$folder"
"$shell" "$folder" -f "$here/make.cypher" >/dev/null

# The last commits stay in the log: the shell is killed once it has answered.
scratch=$(mktemp -d)
mkfifo "$scratch/in" "$scratch/out"
"$shell" "$folder" --format csv <"$scratch/in" >"$scratch/out" &
exec 3>"$scratch/in" 4<"$scratch/out"
cat "$here/logged.cypher" >&3
read -r _ <&4
kill -9 $!
rm -r "$scratch"

"$shell" "$folder" --read-only --format jsonl -f "$here/read.cypher" >"$folder.jsonl"
