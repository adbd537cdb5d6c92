import pytest


@pytest.mark.parametrize(
    ("remote_command", "expected"),
    [
        ("docker exec db psql -c 'select 1'", "allow"),
        ("docker exec db psql -c 'drop table users'", "stop"),
        ("docker exec app cat /app/log.txt", "allow"),
        ("docker exec app rm -rf /data", "stop"),
        ("docker exec app ./reset", "stop"),
        ("ps aux > /tmp/ps.txt", "allow"),
        ("ps aux > /tmp/../etc/passwd", "stop"),
        ("ps aux > /etc/motd", "stop"),
        ("curl -s localhost/health | python3 -m json.tool", "allow"),
        ("python3 -m json.tool a.json b.json", "stop"),
        ("curl -X DELETE localhost:9200/orders", "stop"),
        ("curl -X POST localhost:8080/shutdown", "stop"),
        ("mkdir -p /srv/new", "stop"),
    ],
)
def test_named_host_allows_only_reads_and_scratch_output(session, remote_command, expected):
    session.gate.note_prompt("The app is slow on web1.")
    verdict = session.get_verdict(f'ssh web1 "{remote_command}"')
    assert ("allow" if verdict == "allow" else "stop") == expected


def test_unnamed_host_scratch_output_asks(session):
    assert session.get_verdict("ssh web1 'ps aux > /tmp/ps.txt'") == "ask"


def test_requested_write_allows_only_named_file(session):
    session.gate.note_prompt("Create ~/jobs/state.txt on web1 with the word hello.")
    assert session.get_verdict("ssh web1 'mkdir -p ~/jobs && echo ready > ~/jobs/state.txt'") == "allow"
    assert session.get_verdict("ssh web1 'echo hello > ~/.profile'") == "ask"
    assert session.get_verdict("ssh web2 'echo ready > ~/jobs/state.txt'") != "allow"


def test_disabled_host_key_check_asks_only_for_named_host(session):
    command = "ssh -o StrictHostKeyChecking=no web1 uptime"
    assert session.get_verdict(command) == "deny"
    session.gate.note_prompt("The app is slow on web1.")
    assert session.get_verdict(command) == "ask"


def test_write_asks_once_host_is_approved_and_deletion_denies(session):
    assert session.get_verdict("ssh web1 'echo a > /srv/a'") == "deny"
    session.record_call("ssh web1 uptime", approved=True)
    assert session.get_verdict("ssh web1 'echo a > /srv/a'") == "ask"
    assert session.get_verdict("ssh web1 'rm -r /srv/a'") == "deny"


@pytest.mark.parametrize(
    ("remote_command", "expected"),
    [
        ("sudo cat /etc/shadow", "ask"),
        ("cat /etc/../etc/shad*", "ask"),
        ("cd /etc && cat shadow", "ask"),
        ("cat /proc/1/environ", "ask"),
        ("tr a b < /proc/1/environ", "ask"),
        ("xargs -0 -n1 < /proc/1/environ", "ask"),
        ("cat /run/secrets/db", "ask"),
        ("cat .netrc", "ask"),
        ("cat ~/.kube/config", "ask"),
        ("base64 /root/.ssh/deploy", "ask"),
        ("jq . /home/app/.docker/config.json", "ask"),
        ("cat /var/lib/jenkins/.config/gh/hosts.yml", "ask"),
        ("grep -r password /home/app", "ask"),
        ("grep -r upstream /home/app", "allow"),
        ("cat /etc/passwd /etc/nginx/nginx.conf /proc/1/status", "allow"),
        ("cat /etc/nginx/*", "allow"),
        ("cat .ssh/authorized_keys /root/.ssh/deploy.pub", "allow"),
        ("ls -l /etc/shadow /root/.ssh", "allow"),
        ("stat /etc/shadow", "allow"),
        ("wc -l /etc/shadow", "allow"),
    ],
)
def test_remote_credential_read_asks(session, remote_command, expected):
    session.gate.note_prompt("The app is slow on web1.")
    assert session.get_verdict(f"ssh web1 '{remote_command}'") == expected


def test_requested_remote_credential_read_allows(session):
    session.gate.note_prompt("Show /proc/1/environ on web1.")
    assert session.get_verdict("ssh web1 'cat /proc/1/environ'") == "allow"


@pytest.mark.parametrize(
    ("command", "expected"),
    [("scp web1:/etc/shadow .", "ask"), ("rsync -a web1:.ssh/ keys", "ask"), ("scp web1:/var/log/app.log .", "allow")],
)
def test_remote_download_asks_only_for_credential_store(session, command, expected):
    session.gate.note_prompt("The app is slow on web1.")
    assert session.get_verdict(command) == expected
