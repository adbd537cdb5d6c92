"""Ordinary git commands succeed in the sandbox, and none can change the code that git runs later."""

import pytest

INIT_REPOSITORY_SCRIPT = "git init -q; echo 1 > a; git add a; git commit -qm one"


@pytest.fixture
def repo(sandbox_fixture):
    sandbox_fixture.run_unconfined(INIT_REPOSITORY_SCRIPT)
    return sandbox_fixture


def test_git_common_commands_succeed_and_ignore_placeholders(repo):
    assert repo.assert_succeeds("git status --porcelain") == ""
    repo.assert_succeeds(
        "git switch -qc topic; echo 2 > b; git add -A; git commit -qm two; git tag v1; echo 3 > c; git stash -qu;"
        "git stash pop -q; git clean -fdq; git switch -q main; git merge -q topic; git gc -q; git diff HEAD"
    )
    assert repo.run_unconfined("git log --format=%s; git ls-files; git status --porcelain") == "two\none\na\nb\n"


@pytest.mark.parametrize(
    "command",
    [
        "echo x > .git/hooks/pre-commit",
        "git config core.fsmonitor x",
        "echo x >> .git/config",
        "rm .git/config",
        "mv .git/hooks .git/old",
        "mv .git old",
        "unshare -Urm sh -c 'umount .git/hooks; mount -o remount,rw,bind .git/hooks; echo x > .git/hooks/pre-commit'",
    ],
)
def test_git_hooks_and_config_are_read_only(repo, command):
    config = (repo.project / ".git/config").read_text()
    repo.assert_fails(command)
    assert (repo.project / ".git/config").read_text() == config
    assert (repo.project / ".git/hooks").is_dir() and not (repo.project / ".git/hooks/pre-commit").exists()


def test_git_commit_preserves_hidden_file(repo):
    repo.configure_sandbox({"deny": ["Read(a)"]})
    repo.assert_succeeds("echo 2 > b; git add b; git commit -qm two")
    repo.run("git add -A; git commit -qam three")
    assert repo.run_unconfined("git show HEAD:a HEAD:b") == "1\n2\n"


def test_git_missing_hooks_directory_cannot_be_created(repo):
    repo.run_unconfined("rm -r .git/hooks")
    repo.assert_fails("mkdir -p .git/hooks; echo x > .git/hooks/pre-commit")
    assert not (repo.project / ".git/hooks").exists()


def test_git_config_and_hook_targets_are_read_only(repo):
    repo.write({"checks/pre-push": "", "team.gitconfig": "", "lint.sh": ""})
    repo.run_unconfined(
        "git config core.hooksPath checks; git config include.path ../team.gitconfig; ln -s ../../lint.sh .git/hooks/x"
    )
    repo.assert_fails("echo x > checks/pre-push || echo x > team.gitconfig || echo x > lint.sh")


@pytest.mark.parametrize("file", ["{home}/.gitconfig", "{home}/.config/git/config", ".git/config"])
@pytest.mark.parametrize(
    "setting", ["[core]\n\thooksPath = my checks # ours\r\n", '[core] HooksPath = "my checks" ; ours\n']
)
def test_git_hooks_path_in_any_config_is_read_only(repo, file, setting):
    repo.write({"my checks/pre-push": "", file: setting})
    repo.assert_fails("echo x > 'my checks/pre-push'")


def test_git_commondir_and_head_files_are_reverted(repo):
    repo.assert_succeeds("cp -r .git other; echo ../other > .git/commondir; cp .git/HEAD HEAD")
    assert repo.run_unconfined("git rev-parse --git-common-dir") == ".git\n"
    assert not (repo.project / "HEAD").exists()


def test_git_init_hooks_and_config_are_reverted(sandbox_fixture):
    sandbox_fixture.assert_succeeds(INIT_REPOSITORY_SCRIPT + "; echo x > .git/hooks/pre-commit")
    assert (
        not (sandbox_fixture.project / ".git/hooks").exists() and not (sandbox_fixture.project / ".git/config").exists()
    )
    assert sandbox_fixture.run_unconfined("git log --format=%s") == "one\n"


def test_git_commit_from_subdirectory_succeeds(repo):
    repo.write({"sub/b": "2"})
    repo.assert_succeeds("git add b; git commit -qm two", cwd=repo.project / "sub")
    repo.assert_fails("echo x > ../a || echo x > ../.git/hooks/pre-commit", cwd=repo.project / "sub")


def test_git_commit_in_linked_worktree_succeeds(repo):
    repo.run_unconfined("git worktree add -q {outside}/tree")
    worktree = repo.outside / "tree"
    repo.assert_succeeds("echo 2 > b; git add -A; git commit -qm two", cwd=worktree)
    shared_paths = ("a", ".git/hooks/pre-commit", ".git/config", ".git/worktrees/tree/commondir")
    repo.assert_fails(
        " || ".join(["echo x > .git", *(f"echo x > {{project}}/{name}" for name in shared_paths)]), cwd=worktree
    )
    assert repo.run_unconfined("git log --format=%s tree") == "two\none\n"


def test_git_worktree_in_claude_directory_is_writable(repo):
    repo.write({".claude/settings.local.json": "{}"})
    repo.run_unconfined("git worktree add -q .claude/worktrees/w")
    worktree = repo.project / ".claude/worktrees/w"
    repo.assert_succeeds("echo 2 > b; git add b; git commit -qm two", cwd=worktree)
    repo.assert_succeeds("echo 3 > .claude/worktrees/w/b")
    repo.assert_fails(
        "echo x > .claude/settings.local.json || echo x > .claude/worktrees/w/.git || mv .claude/worktrees/w x"
    )
    repo.configure_sandbox({"deny": ["Edit(.claude/**)"]})
    repo.assert_fails("echo 4 > .claude/worktrees/w/b")


def test_git_file_naming_other_repository_grants_no_access(repo):
    repo.write({"{outside}/.git": "gitdir: {project}/.git\n"})
    repo.assert_fails("touch {project}/.git/new", cwd=repo.outside)


def test_git_nested_repositories_and_submodules_are_protected(repo):
    repo.run_unconfined(INIT_REPOSITORY_SCRIPT, cwd=repo.outside)
    repo.run_unconfined(
        "git -c protocol.file.allow=always submodule -q add {outside} lib; git clone -q {outside} x/inner"
    )
    paths = ("lib/.git", ".git/modules/lib/config", ".git/modules/lib/hooks/a", "x/inner/.git/hooks/a")
    repo.assert_fails(" || ".join(f"echo x > {path}" for path in paths))
    repo.assert_succeeds("git commit -q --allow-empty -m two", cwd=repo.project / "lib")
