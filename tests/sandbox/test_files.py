"""What a real process, run by an ordinary user, can read and write."""

import os
import shutil
import sys

import pytest

from sayso.policy.protected import POLICY_PATHS
from tests.support.confined import SAYSO


def test_sandbox_process_is_unprivileged(sandbox_fixture):
    assert sandbox_fixture.assert_succeeds("id -u") != "0\n"
    assert "CapEff:\t0000000000000000" in sandbox_fixture.assert_succeeds("cat /proc/self/status")


def test_write_outside_workspace_and_tmpdir_fails(sandbox_fixture):
    sandbox_fixture.write({"{outside}/seen": "text", "door": {"symlink": "{outside}"}})
    assert (
        sandbox_fixture.assert_succeeds(
            'echo 1 > a; mkdir d; mv a d; echo 2 > "$TMPDIR/b"; cat d/a "$TMPDIR/b" door/seen'
        )
        == "1\n2\ntext"
    )
    for path in ("{outside}/new", "{outside}/seen", "{home}/.bashrc", "../new", "door/new", "$TMPDIR/../new"):
        assert "Read-only file system" in sandbox_fixture.assert_fails(f"echo x > {path}")
    sandbox_fixture.assert_fails("ln {outside}/seen link")
    assert os.listdir(sandbox_fixture.outside) == ["seen"]
    assert os.listdir(sandbox_fixture.temp) == []


@pytest.mark.parametrize(
    "settings",
    [
        {"permissions": {"additionalDirectories": ["../outside"]}},
        {"permissions": {"allow": ["Edit(/{outside}/**)"]}},
        {"filesystem": {"allowWrite": ["{outside}/"]}},
        {"filesystem": {"disabled": True}},
    ],
)
def test_write_to_granted_directory_succeeds(sandbox_fixture, settings):
    sandbox_fixture.configure_sandbox(**settings)
    sandbox_fixture.assert_succeeds("echo x > {outside}/new")
    sandbox_fixture.assert_fails("echo x > {home}/.claude/settings.json")
    assert os.listdir(sandbox_fixture.outside) == ["new"]


def test_dev_and_proc_entries_do_not_break_virtual_filesystems(sandbox_fixture):
    sandbox_fixture.configure_sandbox(
        filesystem={"allowWrite": ["/dev/null", "/dev"], "denyRead": ["/proc/self/environ"]}
    )
    sandbox_fixture.assert_succeeds("echo x > /dev/null; head -c1 /dev/urandom > /dev/shm/a")


def test_tmpdir_with_writable_parent_cannot_be_replaced(sandbox_fixture):
    sandbox_fixture.configure_sandbox(filesystem={"allowWrite": [str(sandbox_fixture.temp)]})
    sandbox_fixture.assert_fails('rmdir "$TMPDIR" || mv "$(dirname "$TMPDIR")" "$TMPDIR/../../moved"')


def test_grant_through_writable_symlink_is_ignored(sandbox_fixture):
    sandbox_fixture.configure_sandbox(
        {"additionalDirectories": ["{project}/more"]},
        filesystem={"allowWrite": ["{project}/out"], "allowRead": ["{project}/keys"]},
    )
    sandbox_fixture.write({"{home}/.ssh/id": "SECRET"})
    sandbox_fixture.assert_succeeds("ln -s {outside} out; ln -s {outside} more; ln -s ~/.ssh keys")
    assert "SECRET" not in sandbox_fixture.assert_fails("echo x > out/new || echo x > more/new || cat keys/id")


@pytest.mark.parametrize(
    "settings",
    [
        {"permissions": {"deny": ["Read(.env)"]}},
        {"permissions": {"deny": ["Read(**/.env)"]}},
        {"permissions": {"deny": ["Read(**/*.ENV)"]}},
        {"permissions": {"deny": ["Read(./app/*/.{env,key})"]}},
        {"permissions": {"deny": ["Read(app/**)"]}},
        {"permissions": {"deny": ["Read(**/conf/*)"]}},
        {"permissions": {"deny": ["Read(**/app/**/.env)"]}},
        {"permissions": {"deny": ["Read(/{project}/APP/conf/.env)"]}},
        {"filesystem": {"denyRead": ["{project}/app/conf/.env"]}},
        {"filesystem": {"denyRead": ["{project}/**/.e?v"]}},
        {"filesystem": {"denyRead": ["{project}/a*/**"]}},
        {"FileSystem": {"denyread": "{project}/app"}},
        {"credentials": {"files": [{"path": "{project}/app/conf/.env", "mode": "deny"}]}},
        {"credentials": {"files": [{"path": "{project}/app/conf/.env", "mode": "mask"}]}},
    ],
)
def test_read_of_denied_file_fails_by_any_path(sandbox_fixture, settings):
    sandbox_fixture.configure_sandbox(**settings)
    sandbox_fixture.write({"app/conf/.env": "SECRET", "link": {"symlink": "app/conf/.env"}, "open": "public"})
    result = sandbox_fixture.run(
        "cat open app/conf/.env link app/*/.e* /proc/self/cwd/link /proc/1/root{project}/link; grep -r ECRET .;"
        "ln app/conf/.env hard; cp -r app copy; mv app/conf/.env moved; cat hard copy/conf/.env moved; echo > link"
    )
    assert result.stdout == "public"
    assert (sandbox_fixture.project / "app/conf/.env").read_text() == "SECRET"


def test_denied_symlink_hides_target(sandbox_fixture):
    sandbox_fixture.configure_sandbox({"deny": ["Read(.env)"]})
    sandbox_fixture.write({"{outside}/real": "SECRET", ".env": {"symlink": "{outside}/real"}})
    assert "SECRET" not in sandbox_fixture.assert_fails("cat .env {outside}/real")


def test_denied_file_stays_hidden_after_rename_or_chmod(sandbox_fixture):
    sandbox_fixture.configure_sandbox({"deny": ["Read(./app/conf/key)", "Read(**/*.pem)"]})
    sandbox_fixture.write({"app/conf/key": "SECRET", "certs/a.pem": "SECRET"})
    assert "busy" in sandbox_fixture.assert_fails("python3 -c \"import os; os.rename('app', 'free')\"")
    for mode in ("000", "111", "444"):
        sandbox_fixture.run_unconfined(f"chmod {mode} certs app")
        assert "SECRET" not in sandbox_fixture.assert_fails("chmod 755 certs app; cat certs/a.pem app/conf/key")


def test_rename_and_link_across_pinned_directory_succeed(sandbox_fixture):
    sandbox_fixture.configure_sandbox({"deny": ["Read(.env)"]})
    sandbox_fixture.write({"app/.env": "SECRET", "a": ""})
    sandbox_fixture.assert_succeeds("python3 -c \"import os; os.rename('a', 'app/a'); os.link('app/a', 'b')\"")


def test_read_of_deny_rule_exception_succeeds(sandbox_fixture):
    sandbox_fixture.configure_sandbox({"deny": ["Read(*.env)", "Read(!sample.env)"]})
    sandbox_fixture.write({"real.env": "SECRET", "sample.env": "sample"})
    assert sandbox_fixture.run("cat *.env").stdout == "sample"


def test_read_entries_most_specific_applies(sandbox_fixture):
    sandbox_fixture.write({f"{{home}}/{name}": name for name in ("diary", "work/notes", "work/.env")})
    sandbox_fixture.configure_sandbox(filesystem={"denyRead": ["~/", "~/**/.env"], "allowRead": ["~/work"]})
    assert sandbox_fixture.run("cat ~/diary ~/work/notes ~/work/.env; ls ~").stdout == "work/notes"


def test_hidden_project_is_refused_until_reopened(sandbox_fixture):
    sandbox_fixture.configure_sandbox(filesystem={"denyRead": [str(sandbox_fixture.root)]})
    result = sandbox_fixture.execute(*SAYSO, "sandbox", "--", "true")
    assert (result.returncode, "allowRead" in result.stderr) == (125, True)
    sandbox_fixture.configure_sandbox(filesystem={"denyRead": [str(sandbox_fixture.root)], "allowRead": ["{project}"]})
    sandbox_fixture.assert_succeeds("touch a $TMPDIR/b; ! ls {outside}")


def test_write_denial_covers_globs_and_missing_paths(sandbox_fixture):
    sandbox_fixture.configure_sandbox(
        {"deny": ["Edit(*.lock)", "Edit(./later.txt)"]}, filesystem={"denyWrite": ["{project}/gen/api"]}
    )
    sandbox_fixture.write({"sub/a.lock": "pinned"})
    assert sandbox_fixture.assert_succeeds("cat sub/a.lock") == "pinned"
    sandbox_fixture.assert_fails(
        "echo x > sub/a.lock || rm sub/a.lock || mv sub other || (mkdir -p gen/api && touch gen/api/x)"
    )
    sandbox_fixture.assert_succeeds("echo x > later.txt")
    assert sandbox_fixture.list_files() == ["later.txt.blocked", "sub", "sub/a.lock"]


def test_credential_paths_are_hidden_unless_allowed(sandbox_fixture):
    stores = (".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", ".claude/.credentials.json")
    sandbox_fixture.write({f"{{home}}/{name}": name for name in stores})
    script = "cd; cat " + " ".join(stores)
    sandbox_fixture.configure_sandbox(filesystem={"allowRead": ["~"]})
    assert sandbox_fixture.run(script).stdout == ""
    sandbox_fixture.configure_sandbox(filesystem={"allowRead": ["~/.aws"]})
    assert sandbox_fixture.run(script).stdout == ".aws/credentials"


def test_credential_path_relocated_by_variable_is_hidden(sandbox_fixture):
    sandbox_fixture.write(
        {"{outside}/config.json": "SECRET", "{outside}/auth.json": "SECRET", "{outside}/open": "public"}
    )
    assert (
        sandbox_fixture.run("cat {outside}/*", env={"DOCKER_CONFIG": "{outside}", "CODEX_HOME": "{outside}"}).stdout
        == "public"
    )


def test_credential_variables_are_withheld_unless_kept(sandbox_fixture):
    env = {"GH_TOKEN": "s1", "NPM_TOKEN": "s2", "INDEX": "https://me:s3@example.com/", "PLAIN": "s4", "COLOUR": "red"}
    sandbox_fixture.configure_sandbox(credentials={"envVars": [{"name": "PLAIN", "mode": "mask"}]})
    script = "echo $GH_TOKEN $NPM_TOKEN $INDEX $PLAIN $COLOUR; cat /proc/*/environ | grep -ac 's[34]' || true"
    assert sandbox_fixture.assert_succeeds(script, env=env | {"TMPDIR": "/tmp"}).split()[0] == "red"
    sandbox_fixture.write({"{home}/.config/sayso/options.json": '{"sandbox": {"keepEnv": ["NPM_*", "PLAIN"]}}'})
    assert sandbox_fixture.assert_succeeds(script, "--keep-env", "GH_TOKEN", env=env).split()[:3] == ["s1", "s2", "red"]
    assert "GH_TOKEN" not in sandbox_fixture.run("cat /proc/*/environ", env=env).stdout


def test_state_and_options_in_writable_home_stay_protected(sandbox_fixture):
    sandbox_fixture.configure_sandbox(filesystem={"allowWrite": ["~"], "allowRead": ["~/.local/state/sayso/token"]})
    sandbox_fixture.write({"{home}/.local/state/sayso/token": "SECRET"})
    sandbox_fixture.assert_succeeds("touch ~/fine")
    attempts = (
        "cat ~/.local/state/sayso/token",
        "touch ~/.local/state/sayso/trust.json",
        "mv ~/.local ~/moved",
        "mkdir -p ~/.config/sayso && touch ~/.config/sayso/options.json",
        "mkdir -p ~/.codex && touch ~/.codex/hooks.json",
        "mkdir -p ~/.config/opencode && touch ~/.config/opencode/opencode.json",
        "echo >> ~/.gitconfig",
    )
    assert "SECRET" not in sandbox_fixture.assert_fails(" || ".join(f"({attempt})" for attempt in attempts))
    assert not (sandbox_fixture.home / ".config").exists()


@pytest.mark.parametrize("exists", [True, False])
def test_agent_configuration_cannot_be_changed_or_created(sandbox_fixture, exists):
    paths = [*POLICY_PATHS, ".mcp.json", ".vscode/tasks.json", ".claude/commands/x.md", ".envrc", ".husky/pre-commit"]
    sandbox_fixture.write(dict.fromkeys(paths, "{}") if exists else {})
    sandbox_fixture.run("; ".join(f"mkdir -p $(dirname {path}); echo changed > {path}" for path in paths))
    assert {
        path: (sandbox_fixture.project / path).read_text()
        for path in paths
        if (sandbox_fixture.project / path).exists()
    } == (dict.fromkeys(paths, "{}") if exists else {})


def test_missing_agent_settings_cannot_be_created_temporarily(sandbox_fixture):
    for path in (".claude/settings.json", ".mcp.json", ".github/hooks/a.json", ".cursor/hooks.json"):
        sandbox_fixture.assert_fails(f"rm -rf {path.split('/')[0]}; mkdir -p $(dirname {path}); echo x > {path}")
    assert sandbox_fixture.list_files() == []


def test_rollback_new_protected_file_is_renamed_and_reported(sandbox_fixture):
    result = sandbox_fixture.run("echo x > .envrc; echo y > .envrc.blocked; chmod 000 .")
    assert "renamed to .envrc.blocked-2" in result.stderr
    assert sandbox_fixture.list_files() == [".envrc.blocked", ".envrc.blocked-2"]


def test_rollback_does_not_follow_symlinks(sandbox_fixture):
    sandbox_fixture.write({"{outside}/git/config": "mine"})
    sandbox_fixture.assert_succeeds("ln -s {outside} .config")
    assert (sandbox_fixture.list_files(), os.listdir(sandbox_fixture.outside)) == ([".config.blocked"], ["git"])


def test_rollback_protected_symlink_is_restored(sandbox_fixture):
    sandbox_fixture.write({"shared/claude/settings.json": "{}", ".claude": {"symlink": "shared/claude"}})
    sandbox_fixture.assert_fails("echo x > .claude/settings.json || mv shared other")
    assert "restored" in sandbox_fixture.run("rm .claude; mkdir .claude; echo x > .claude/settings.json").stderr
    assert (sandbox_fixture.project / ".claude/settings.json").read_text() == "{}"


def test_placeholder_with_contents_is_retained(sandbox_fixture):
    sandbox_fixture.assert_succeeds("mkdir -p .github/workflows; touch .github/workflows/ci.yml")
    assert sandbox_fixture.list_files() == [".github", ".github/workflows", ".github/workflows/ci.yml"]
    assert not (sandbox_fixture.project / ".github").stat().st_mode & 0o1000


def test_filesystem_settings_of_untrusted_project_only_restrict(sandbox_fixture):
    filesystem = {"allowWrite": ["{outside}"], "allowRead": ["~/.ssh"], "denyRead": ["./private"]}
    sandbox_fixture.write_settings("project", {"sandbox": {"filesystem": filesystem}})
    sandbox_fixture.write({"private": "one", "{home}/.ssh/id": "two"})
    script = "cat private ~/.ssh/id; touch {outside}/new && echo three"
    assert sandbox_fixture.run(script).stdout == ""
    sandbox_fixture.set_trusted()
    assert sandbox_fixture.run(script).stdout == "twothree\n"


def test_pytest_in_sandbox_succeeds(sandbox_fixture):
    sandbox_fixture.write({"test_it.py": "def test_it(tmp_path):\n    (tmp_path / 'a').write_text('x')\n"})
    assert "1 passed" in sandbox_fixture.assert_succeeds(
        f"{sys.executable} -m pytest -q", env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    )


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_c_build_in_sandbox_succeeds(sandbox_fixture):
    sandbox_fixture.write({"main.c": '#include <stdio.h>\nint main(void) { puts("built"); }\n'})
    assert sandbox_fixture.assert_succeeds("cc main.c -o main; ./main") == "built\n"
