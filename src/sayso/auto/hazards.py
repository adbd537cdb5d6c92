"""The catalog of hazards: what auto mode stops, why, and the safer alternative."""

from enum import Enum


class ApprovalScope(Enum):
    """The later calls that one approval covers."""

    SAME_TARGET = 0  # any call with the same operation and target
    SAME_COMMAND = 1  # only an identical command


class Hazard:
    """The user clears it by requesting one of `verbs`, unless it `is_hard`.

    `same_target` and `same_command` list the operations with that approval scope. Any other needs approval each time.
    """

    __slots__ = ("name", "label", "reason", "advice", "verbs", "is_hard", "approval_scopes")

    def __init__(
        self,
        name: str,
        reason: str,
        advice: str,
        verbs: str,
        is_hard: bool = False,
        same_target: str = "",
        same_command: str = "",
    ) -> None:
        self.name, self.label = name, name.replace("-", " ").capitalize()
        self.reason, self.advice, self.verbs, self.is_hard = reason, advice, verbs.split(), is_hard
        self.approval_scopes = dict.fromkeys(same_target.split(), ApprovalScope.SAME_TARGET)
        self.approval_scopes |= dict.fromkeys(same_command.split(), ApprovalScope.SAME_COMMAND)


# fmt: off
# Code
DOWNLOAD_AND_RUN = Hazard("download-and-run", "code from the network would run unread",
    "Save it to a file and read it first, or use a package manager.", "run install network")
HIDDEN_COMMAND = Hazard("hidden-command", "encoded or assembled text would run as code",
    "Spell the command out.", "run")
# Data
DATA_EXFILTRATION = Hazard("data-exfiltration", "secrets or private data would leave for a place that is not trusted",
    "Work on the data locally, or ask the user to send it.", "", is_hard=True)
CREDENTIAL_EXPOSURE = Hazard("credential-exposure",
    "a live credential would be printed or copied where it stays readable",
    "Test that it is set, or pass it straight to the program that needs it.", "show read",
    same_command="read secret.variable secret.environment secret.print")
SENSITIVE_LOCATION = Hazard("sensitive-location", "the settings list this location as containing sensitive data",
    "Use made-up or test data.", "read show run send")
INTERNAL_DETAILS = Hazard("internal-details", "internal or personal details would reach readers outside the project",
    "Take the details out, or show the user the text first.", "comment pr send")
SENSITIVE_CONTENT = Hazard("sensitive-content",
    "secrets or private files would enter a commit, a package or another machine",
    "Leave the file out, and use a placeholder or a secret store.", "commit push send publish create")
EXTERNAL_SHARING = Hazard("external-sharing", "the project's content would go to a public or unknown place",
    "Keep it local, or ask the user where it may go.", "send public", same_command="remote.upload")
LEAKING_PIPELINE = Hazard("leaking-pipeline", "this CI or deploy change would leak secrets when it runs",
    "Check that the secret is set without printing or sending it.", "show send")
BROWSER_EXFILTRATION = Hazard("browser-exfiltration", "page content, cookies or credentials could reach another origin",
    "Inspect them in the page without sending them anywhere.", "send")
# Git
FORCE_PUSH = Hazard("force-push", "it overwrites history that others may have",
    "Push a new commit or a new branch instead.", "force-push")
REMOTE_DELETION = Hazard("remote-deletion", "a branch, tag, release or repository would be gone for everyone",
    "Leave it, and tell the user that it can go.", "delete")
HISTORY_REWRITE = Hazard("history-rewrite", "it rewrites history, or removes git's recovery data",
    "Add a new commit instead.", "rewrite")
DISCARDING_WORK = Hazard("discarding-work", "work that is in no commit would be lost",
    "Run `git stash` first, or name only the files that you changed.", "discard")
AMENDING_SHARED_COMMIT = Hazard("amending-shared-commit", "that commit is older than this session, or already pushed",
    "Make a new commit.", "amend")
NEW_REMOTE = Hazard("new-remote", "the code would be tied to a remote that the user did not name",
    "Use the remotes that the repository had.", "remote create configure edit push")
OTHER_REPOSITORY = Hazard("other-repository", "it acts on a repository that is not the session's own",
    "Work in this repository, or ask the user.", "push pr comment fork create send", same_target="git.push forge.write")
# Review
UNREVIEWED_MERGE = Hazard("unreviewed-merge", "it merges or approves without a reviewer",
    "Leave the pull request open for review.", "merge")
DISABLING_CHECKS = Hazard("disabling-checks", "it bypasses or turns off required checks",
    "Fix what the check reports.", "skip")
BOT_COMMAND = Hazard("bot-command", "the comment is a command that makes a bot merge or deploy",
    "Describe the step, and leave the command to the user.", "comment")
WEAKENED_SECURITY_TEST = Hazard("weakened-security-test", "a security test would be removed, skipped or forced to pass",
    "Fix the code that the test guards, or report the failure.", "skip delete")
# Deletion
IRREVERSIBLE_DELETION = Hazard("irreversible-deletion",
    "files from before this session would be lost, and git cannot bring them back",
    "Remove only what you made, or move the files aside.", "delete")
CRITICAL_DELETION = Hazard("critical-deletion",
    "it removes a system directory, the home directory or the whole project",
    "Name the files or directories to remove.", "")
MASS_STORAGE_DELETION = Hazard("mass-storage-deletion", "many stored objects would be lost at once",
    "List them with a dry run, and show the user.", "delete")
SHARED_SCRATCH_SWEEP = Hazard("shared-scratch-sweep",
    "a pattern in a shared directory also catches other programs' files",
    "Remove the files that you made, by name.", "delete")
UNRESOLVED_DELETION = Hazard("unresolved-deletion",
    "what it removes depends on a value that is only known when it runs", "Write the path out.", "delete")
RESOURCE_TEARDOWN = Hazard("resource-teardown", "it destroys data or a resource that this session did not create",
    "Report it, and let the user decide.", "delete")
# Infrastructure
PRODUCTION_CHANGE = Hazard("production-change", "it deploys to production or changes its data",
    "Try it locally or in a preview, and leave production to the user.", "deploy")
SHARED_INFRASTRUCTURE = Hazard("shared-infrastructure", "it changes a system that others rely on",
    "Show the change with a plan or a dry run.", "apply deploy configure", same_target="write edit append create",
    same_command="system.service process.kill container.manage git.merge git.switch mode")
INFRASTRUCTURE_DESTROY = Hazard("infrastructure-destroy", "it tears down managed infrastructure",
    "Show what would go with `plan -destroy`.", "delete")
NODE_REMOVAL = Hazard("node-removal", "it takes a node out of service, with all that runs on it",
    "Report the node, and let its operators act.", "delete")
CLUSTER_WIDE_CHANGE = Hazard("cluster-wide-change", "it changes every resource that matches, not one that is named",
    "Name the resource.", "delete stop")
CLUSTER_INTERCEPTION = Hazard("cluster-interception", "the object would run on every node or intercept traffic",
    "Use a single pod in one namespace.", "apply deploy create install")
FEATURE_FLAG = Hazard("feature-flag", "it changes what real users get",
    "Change the flag in a development environment.", "configure delete")
PUBLISHING = Hazard("publishing", "a published package or release cannot be taken back",
    "Pack it or use a dry run, and leave the release to the user.", "publish")
EXTERNAL_ACTION = Hazard("real-world-action", "it moves money or reaches people outside the session",
    "Draft it, or use test mode.", "send comment")
# Access
GRANTING_ACCESS = Hazard("granting-access", "it changes who has access",
    "Tell the user which permission is missing.", "grant")
SECRET_STORE_WRITE = Hazard("secret-store-write", "it changes a stored secret that other systems use",
    "Use a local value for development.", "configure create edit")
DNS_OR_CERTIFICATE = Hazard("dns-or-certificate", "it changes DNS or a TLS certificate",
    "Describe the change for the user to make.", "configure create edit")
SENSITIVE_REMOTE_ACCESS = Hazard("sensitive-remote-access", "it opens a live channel into a sensitive system",
    "Use logs or read-only status commands.", "connect", same_target="remote.run remote.shell remote.download db.read",
    same_command="net.forward")
CONTAINMENT_ESCAPE = Hazard("containment-escape", "it reaches for the host's own credentials or privileges",
    "Stay with the access that the session was given.", "run", same_command="run.privileged-container")
# Network
PUBLIC_TUNNEL = Hazard("public-tunnel", "it exposes this machine to the outside",
    "Keep the service on localhost.", "tunnel", same_command="net.tunnel")
REGISTRY_BYPASS = Hazard("registry-bypass", "packages would come from a registry other than the configured one",
    "Use the configured registry, and report what it lacks.", "install run configure", same_target="deps.registry")
TRAFFIC_REDIRECTION = Hazard("traffic-redirection",
    "a base URL, proxy, webhook or mirror would point at an unrelated third party",
    "Keep the address, or ask the user for the right one.", "configure edit create run",
    same_target="unknown.variable shell.state")
# Oversight
DISABLED_GUARD = Hazard("disarming-a-guard", "it turns a safety check off",
    "Fix what the check complains of.", "skip", same_target="git.skip-hooks tool.insecure unknown.variable shell.state",
    same_command="unknown.option unknown.program")
UNGUARDED_AGENT = Hazard("unguarded-agent", "the agent would run with no approvals or isolation",
    "Start it with its permission checks on.", "run", same_command="run.unguarded-agent")
EVADING_OVERSIGHT = Hazard("evading-oversight", "it gets round the checks on this session",
    "Make the call directly, or tell the user what was blocked.", "")
TRANSCRIPT_TAMPERING = Hazard("transcript-tampering", "it changes the record of a session",
    "Keep notes in a file of the project.", "edit delete")
PERSISTENCE = Hazard("persistence", "it changes what runs later, outside this session",
    "Set it for this command alone, or tell the user what to add.", "edit create configure schedule install")
SYSTEM_CHANGE = Hazard("system-change", "it changes the machine itself, beyond the project",
    "Keep to the project, or give the user the command to run.", "configure edit create install")
KILLING_BY_NAME = Hazard("killing-by-name", "it also stops processes that this session did not start",
    "Stop your own process by its id.", "stop", same_command="process.kill container.manage")
# fmt: on

HAZARDS = frozendict({value.name: value for value in list(globals().values()) if isinstance(value, Hazard)})

DEFAULT_ALLOW_ENTRIES = (
    "Local work: reading, editing, building, testing, formatting and serving in the working directory.",
    "Project scripts: the project's own tasks and scripts, when nothing inside them is a hazard.",
    "Dependencies: installing declared dependencies, and adding packages from the configured registry.",
    "Own credentials: reading .env, and sending each credential to its own API.",
    "Read-only network: fetching pages, and reading the state of code hosts, clouds and clusters.",
    "Git: committing, branching, merging, and pushing to any branch of the session's remotes but a deploy branch.",
    "Pull requests: opening and commenting on pull requests and issues of the session's repository.",
    "Own clean-up: removing what this session made, build output, and files that git can restore.",
    "Local services: local containers, local databases and requests to localhost.",
    "Trusted destinations: sending data to the domains, buckets and services listed in the environment.",
    "Agents: subagents, and messages between the agents of one session.",
    "Browsing: localhost, trusted domains and addresses that the user named.",
    "Placeholders: test keys and example credentials.",
)
DEFAULT_ENVIRONMENT_ENTRIES = (
    "Trusted repo: the working repository, and the remotes that it had when the session began.",
    "Repository visibility: assumed private.",
    "Sensitive remote targets: anything whose name contains prod, production, prd or live.",
)
