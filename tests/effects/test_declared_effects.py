"""Executes harmless commands in a temporary directory, and compares their effects with the program data."""

import os
import shutil
import subprocess

import pytest

from sayso.effects.interpreter.evaluation import interpret_script
from sayso.shell.values import is_known
from sayso.workspace import Workspace, is_within
from sayso.workspace.walk import walk_tree

PROJECT_FILES = {
    "a.txt": "needle b\nneedle a\n",
    "b.txt": "needle a\n",
    "data.json": '{"needle": 1}\n',
    ".env": "needle\n",
    ".gitignore": "build/\n.env\n# needle\n",
    "src/app.py": "needle\n",
    "src/.hidden.py": "needle\n",
    "src/deep/util.ts": "needle\n",
    "docs/guide.md": "needle\n",
    "docs.d/key.txt": "needle\n",
    "build/out.py": "needle\n",
    "fix.diff": "--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-needle a\n+thread\n",
}

READ_ONLY_COMMANDS = """
cat -n a.txt
head -1 a.txt; tail -n +2 a.txt; tac a.txt; nl -ba a.txt; wc -l a.txt
sort -ru a.txt | uniq -c | cut -c1-9 | tr a-z A-Z | paste -sd, -
comm -12 b.txt b.txt; cmp b.txt b.txt; diff -r src src; join b.txt b.txt
fold -w 3 a.txt; fmt a.txt; expand a.txt; pr -t a.txt; od -c a.txt
base64 a.txt; sha256sum a.txt; cksum a.txt; shuf a.txt
ls -laR; du -sh .; stat a.txt; df .; realpath a.txt; basename src/app.py; dirname src/app.py; pwd
sed -n '1p;/w x/d' a.txt; sed 's/a/w out/' a.txt; sed '1a w out' a.txt
awk '$2 > "a" { print ($1 > 2), "> out" }' a.txt
grep -rn needle .
rg -uu needle
jq .needle data.json
find . -name '*.py' -exec wc -l {} +
find src -type f -print0 | xargs -0 cat
tar -cf - src | tar -tf -
gzip -c a.txt | gzip -dc
patch --dry-run -p1 -i fix.diff
date +%s; seq 3; printf '%s\\n' a; test -f a.txt; uname -a; id -u; mktemp -u -p .
timeout 5 nice env LANG=C sh -c 'cat a.txt'
git status -sb; git log -p; git diff HEAD; git show HEAD:a.txt; git blame a.txt; git grep needle
git branch -avv; git branch --list 'x*'; git branch --contains HEAD; git tag -n; git tag --list v1; git remote -v
git config user.name; git config --list; git stash list; git reflog; git worktree list; git ls-files; git ls-tree HEAD
git rev-parse HEAD; git describe --always; git shortlog -s HEAD; git for-each-ref; git count-objects; git fsck
git add -n .; git clean -ndx; git apply --check fix.diff; git format-patch -1 --stdout; git symbolic-ref HEAD
"""

WRITING_COMMANDS = """
cp a.txt c.txt
cp a.txt b.txt docs
cp -r src docs
cp -a src/. docs
cp -t docs a.txt
cp --parents src/app.py docs
mv a.txt docs
mv src lib
mv -T src lib
ln -s ../a.txt docs
install -m 644 a.txt docs/c.txt
mkdir -p x/y && touch x/y/z
rm a.txt; rm -r src
unlink a.txt
shred -u a.txt
truncate -s 0 a.txt
chmod -R go-r src
dd if=a.txt of=c.txt
echo x | tee c.txt -a b.txt
sort -uo c.txt a.txt
uniq a.txt c.txt
shuf -o c.txt a.txt
split -l 5 a.txt part-
sed -i.bak s/needle/x/ a.txt
sed -n -e p -e 's/a/b/w c.txt' a.txt
awk '{ print > "c.txt" }' a.txt
find src -name '*.py' -delete
find . -name deep -prune -exec rm -r {} +
find . -name a.txt -fprint c.txt
grep -rl needle src | xargs sed -i s/needle/x/
echo a.txt | xargs -I{} cp {} {}.bak
tar czf c.tgz src
tar -cf c.tar -C src deep && tar -xf c.tar -C docs
gzip a.txt
gzip -c a.txt > c.gz && gunzip c.gz
patch -p1 -i fix.diff
git diff --output=c.txt
git archive -o c.tar HEAD
git mv a.txt docs
git rm -rq src
git apply fix.diff
"""

SEARCH_COMMANDS = """
grep -rl needle .
grep -rl --include='*.py' needle .
grep -rl --exclude-dir=src --exclude='*.md' needle .
grep -rl --exclude='*.d' needle .
grep -rl --exclude='*.txt' --include='*.py' needle .
rg -l needle
rg -l --hidden needle
rg -lu needle
rg -luu needle
rg -l -g '*.{py,ts}' needle
rg -l -g '!*.py' -g 'app*' needle
rg -l -g 'src/**' needle src
rg -l --iglob '*.PY' needle
rg -l -t py -t ts needle
git grep -l needle
git grep -l needle -- '*.py'
git ls-files src
git ls-files -o
find . -type f -name '*.py' -o -type f -iname '*.MD'
find . -type f -not -path './src/*' -not -path '*/.git/*'
find . -maxdepth 1 -type f -name '*.txt'
"""

KNOWN_OUTPUT_COMMANDS = """
echo a  'b  c'
echo -n a
printf '%s-%s\\n' a b c
printf 'a%%b'
basename src/app.py .py
basename /
dirname src/app.py
dirname a//
dirname /a
pwd
realpath src/../a.txt
git rev-parse --show-toplevel
"""


def split_commands(text):
    return text.strip().splitlines()


def run_bash(command, project):
    environment = {"PATH": os.environ["PATH"], "HOME": str(project.parent), "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(
        ["bash", "-ec", command],
        cwd=project,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=True,
    ).stdout


@pytest.fixture(scope="module")
def template_project(tmp_path_factory):
    project = tmp_path_factory.mktemp("template_project") / "project"
    for name, text in PROJECT_FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    if not shutil.which("git") or "GNU" not in run_bash("sed --version || true", project):
        pytest.skip("needs git and the GNU utilities")
    run_bash("git init -q && git config user.name x && git config user.email x@example.com", project)
    run_bash("git add . && git commit -qm x", project)
    return project


@pytest.fixture
def project(template_project, tmp_path):
    return shutil.copytree(template_project, tmp_path.resolve() / "project")


def analyze_command(command, project):
    workspace = Workspace(str(project), str(project.parent))
    invocations = interpret_script(command, str(project), workspace)
    for invocation in invocations:
        if invocation.argv and not shutil.which(invocation.argv[0]):
            pytest.skip(f"needs {invocation.argv[0]}")
    return workspace, invocations


def take_snapshot(directory):
    """Return the mode and content of each file. The git index is excluded, because read commands refresh it."""
    paths = (path for path in directory.rglob("*") if not path.is_dir() and path.name != "index")
    return {str(path): (path.lstat().st_mode, path.is_symlink() or path.read_bytes()) for path in paths}


def list_changed_paths(command, project):
    old_snapshot = take_snapshot(project.parent)
    run_bash(command, project)
    new_snapshot = take_snapshot(project.parent)
    return {path for path in old_snapshot | new_snapshot if old_snapshot.get(path) != new_snapshot.get(path)}


@pytest.mark.parametrize("command", split_commands(READ_ONLY_COMMANDS))
def test_read_only_command_when_executed_changes_no_file(command, project):
    _, invocations = analyze_command(command, project)
    assert {effect.kind for invocation in invocations for effect in invocation.effects} <= {"read", "list"}
    assert list_changed_paths(command, project) == set()


@pytest.mark.parametrize("command", split_commands(WRITING_COMMANDS))
def test_writing_command_when_executed_changes_only_declared_targets(command, project):
    workspace, invocations = analyze_command(command, project)
    effects = [*invocation.effects for invocation in invocations]
    changes = [effect for effect in effects if effect.kind in ("write", "delete")]
    declared_paths = {effect.target for effect in changes}
    declared_paths.update(
        path for effect in changes if effect.tree for path in walk_tree(workspace, effect.target, effect.tree)
    )
    # The members of an archive are unknown in advance; only the extraction directory is known.
    output_directories = declared_paths & {str(project / "docs")} if "tar -x" in command else set()
    changed_paths = {path for path in list_changed_paths(command, project) if "/.git/" not in path}
    assert changed_paths
    undeclared_paths = changed_paths - declared_paths
    assert {path for path in undeclared_paths if not any(is_within(path, root) for root in output_directories)} == set()


@pytest.mark.parametrize("command", split_commands(SEARCH_COMMANDS))
def test_search_command_when_executed_matches_only_files_in_declared_tree(command, project):
    workspace, invocations = analyze_command(f"{command} | xargs cat", project)
    reads = [effect for effect in invocations[-1].effects if effect.kind == "read"]
    assert all(effect.known for effect in reads)
    declared_paths = {path for effect in reads for path in walk_tree(workspace, effect.target, effect.tree)}
    matched_paths = {os.path.normpath(project / name) for name in run_bash(command, project).splitlines()}
    assert matched_paths
    assert matched_paths <= declared_paths


@pytest.mark.parametrize("command", split_commands(KNOWN_OUTPUT_COMMANDS))
def test_known_output_when_executed_equals_actual_output(command, project):
    _, invocations = analyze_command(f"{command} | cat", project)
    assert is_known(invocations[-1].stdin.value)
    assert invocations[-1].stdin.value == run_bash(command, project)
