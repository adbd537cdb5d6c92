#!/bin/sh
# Installs sayso as a user would, and its peers, under .tools/, then runs every benchmark. $1 is an optional traffic file.
set -eu
cd "$(dirname "$0")/.."
venv=.tools/bench
peers=.tools/peers

"${PYTHON:-python3}" -m venv $venv
$venv/bin/python -m pip install --quiet uv
install() {
    target=$1
    shift
    $venv/bin/uv pip install --quiet --compile-bytecode --python "$target/bin/python" "$@"
}
install $venv --reinstall-package sayso '.[chat,server]' 'nah==0.11.*'
[ -d $peers/nah ] || { $venv/bin/python -m venv $peers/nah && install $peers/nah 'nah==0.11.*'; }
[ -d $peers/agentperm ] || { $venv/bin/python -m venv $peers/agentperm && install $peers/agentperm agentperm; }
npm install --prefix $peers --ignore-scripts --no-package-lock --loglevel error \
    cc-safety-net @anthropic-ai/sandbox-runtime@0.0.84 || echo "The npm peers are left out"

run() {
    printf '\n== %s\n' "$*"
    script=$1
    shift
    $venv/bin/python "benchmarks/$script.py" "$@"
}
run hook "$@"
run in_process "$@"
[ $# = 0 ] || run traffic "$@"
run auto_mode
run extremes
run command_line
run policy_tools speed
run policy_tools replay
run server
run screens
if command -v bwrap > /dev/null; then run sandbox; fi
