import pytest

from sayso.secrets import mask_quotations, mask_secrets

TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    "template",
    [
        "GH_TOKEN={} gh pr list",
        'export DB_PASSWORD="{}"',
        "deploy --api-key {} --yes",
        "deploy --password={}",
        "psql postgres://app:{}@db/app",
        "curl -H 'Authorization: Bearer {}' x",
        "curl -H 'Authorization: Basic {}' x",
        "curl -H 'X-Api-Key: {}' x",
        "curl -u me:{} x",
        'curl -d \'{{"accessKey": "{}"}}\' x',
        'curl -d "{{\\"password\\": \\"{}" x',
        "curl 'https://x/?access_token={}&a=1'",
        "mysql -u root -p{} db",
        "docker login -u me -p {}",
        "redis-cli -a {} ping",
    ],
)
def test_mask_secrets_secret_context_masks_value(template):
    assert mask_secrets(template.format("Hunter2Hunter2")) == template.format("[secret]")


@pytest.mark.parametrize(
    "token", [TOKEN, "sk-" + "ant-x9" * 6, "AKIA" + "AB12" * 4, "eyJhbGciOiJI.eyJzdWIiOiIx.SflKxwRJSMeK"]
)
def test_mask_secrets_known_token_format_masks_token(token):
    assert mask_secrets(f"echo {token} > f") == "echo [secret] > f"


@pytest.mark.parametrize(
    "text",
    [
        "npm run auth:login",
        "git commit -m 'auth: fix the form'",
        "GH_TOKEN=$TOKEN gh api user",
        "TOKEN_FILE=a SKIP_AUTH=true make",
        "DATABASE_URL=sqlite:///test.db pytest",
        "docker login --password-stdin registry",
        "git checkout task-with-a-rather-long-branch-name",
        "Bash(export API_KEY=*)",
        "Bash(gh auth token:*)",
    ],
)
def test_mask_secrets_without_secret_returns_input(text):
    assert mask_secrets(text) == text


def test_masking_truncated_secret_exposes_no_prefix():
    assert mask_secrets(f"echo {TOKEN} and more", 12) == "echo [secret]"
    assert mask_quotations(f"`echo {TOKEN[:9]}...` asks", f"echo {TOKEN}") == "`echo [secret]...` asks"
