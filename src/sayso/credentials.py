"""The files, sockets and variables that contain credentials. Auto mode and the sandbox share this list."""

import os

from sayso.secrets import is_secret_name
lazy from sayso.locations import Locations

_HOME_STORES = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".oci", ".docker/config.json", ".password-store", ".vault-token"),
    *(".netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".s3cfg", ".boto", ".databrickscfg"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".composer/auth.json", ".fly/config.yml"),
    *(".terraformrc", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".kaggle/kaggle.json"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".local/share/keyrings", ".local/share/kwalletd"),
    *(".claude.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".local/share/opencode/auth.json"),
    *(".mozilla", ".thunderbird", ".pki", ".Xauthority", ".bash_history", ".zsh_history"),
    *("Library/Keychains", "Library/Cookies"),
    *("Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"),
)
_CONFIG_STORES = (
    *("gh/hosts.yml", "glab-cli", "hub", "github-copilot", "git/credentials", "gcloud", "doctl", "hcloud", "op"),
    *("rclone", "sops/age", "containers/auth.json", "pypoetry/auth.toml", "netlify", "stripe", ".wrangler"),
    *("google-chrome", "chromium", "BraveSoftware", "microsoft-edge"),
)
_PATH_VARIABLES = (
    *("AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG"),
    *("CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "GNUPGHOME", "NETRC", "PGPASSFILE", "XAUTHORITY"),
)
_STORES_BY_DIRECTORY_VARIABLE = {
    "CARGO_HOME": "credentials.toml",
    "CODEX_HOME": "auth.json",
    "DOCKER_CONFIG": "config.json",
    "GH_CONFIG_DIR": "hosts.yml",
    "HF_HOME": "token",
    "XDG_DATA_HOME": "keyrings",
    "XDG_RUNTIME_DIR": "containers/auth.json",
}
_SOCKET_PATHS = (
    "/run/docker.sock",
    "/var/run/docker.sock",
    "/run/podman/podman.sock",
    "/run/containerd/containerd.sock",
)
SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DOCKER_HOST", "DBUS_SESSION_BUS_ADDRESS")


def list_credential_paths(locations: Locations, include_sockets: bool = False) -> list[str]:
    """Return the well-known credential stores, whether or not they exist."""
    config_directories = dict.fromkeys((os.path.dirname(locations.config), f"{locations.home}/.config"))
    paths = [f"{locations.home}/{name}" for name in _HOME_STORES]
    paths += (f"{directory}/{name}" for directory in config_directories for name in _CONFIG_STORES)
    paths += (f"{directory}/.credentials.json" for directory in {locations.claude, f"{locations.home}/.claude"})
    paths += (locations.claude_state, "/run/secrets")
    paths += (path for name in _PATH_VARIABLES for path in os.environ.get(name, "").split(os.pathsep))
    paths += (
        f"{os.environ[name]}/{store}" for name, store in _STORES_BY_DIRECTORY_VARIABLE.items() if name in os.environ
    )
    if include_sockets:
        paths += (*_SOCKET_PATHS, os.environ.get("SSH_AUTH_SOCK", ""))
    return [path for path in paths if os.path.isabs(path) and not path.startswith("/dev/")]


def is_credential_variable(name: str, value: str) -> bool:
    """Return whether `name` is a secret's name, or `value` contains a URL with a password."""
    if is_secret_name(name) and not name.startswith("GIT_CONFIG_KEY_"):
        return True
    return any(":" in rest.partition("/")[0].rpartition("@")[0] for rest in value.split("://")[1:])
