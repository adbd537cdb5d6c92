"""Code in languages other than bash. Beyond the calls that the analyzers follow, only text patterns are checked."""

import re

from sayso.auto.operations import parse_words
from sayso.model import Effect, EffectKind, Invocation
lazy from sayso.addresses import is_local_host
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import LOW, Detections, HazardDetection, NamedTarget, NestedScript, Uncertainty
lazy from sayso.auto.detectors.databases import locate_database
lazy from sayso.display import format_excerpt
lazy from sayso.effects import catalog
lazy from sayso.effects.analyzers.inline import detect_script_language
lazy from sayso.effects.builder import format_command_line
lazy from sayso.intent.names import find_environments

_SERVICE_CLIENTS = (
    *("boto3", "aws-sdk", "google.cloud", "google-cloud", "azure.", "@azure/", "kubernetes", "stripe", "twilio"),
    *("sendgrid", "smtplib", "nodemailer", "octokit", "github import", "paramiko", "firebase", "supabase", "slack_sdk"),
)
_DATABASE_CLIENTS = parse_words("""psycopg pymongo sqlalchemy mysql redis prisma mongoose mongodb 'pg' "pg" asyncpg""")
_MUTATING_CALL = (
    r"(?i)(?:\.|new )((?:batch_?)?(?:delete|destroy|drop|terminate|purge|truncate|flush(?:all|db)|refund"
    r"|cancel|sendmail|send_?message|put_|upload|update_?(?:all|many)|attach_|remove_?all)\w{0,30})\b"
)
_REMOVAL_CALL = r"\b(?:rmtree|os\.remove|unlink(?:Sync)?|rmSync|rm_rf|rimraf|RemoveAll|fs\.rm)\s*\("
_TEMPORARY_NAME = r"(?i)(?<![a-z])te?mp(?:file|dir|orary|[^a-z])|mk[ds]temp"
_DYNAMIC_EVALUATION = (
    r"\b(?:exec|eval|Function)\s*\([^\n]{0,120}?(urlopen|requests\.get|fetch\(|\.text\b|b64decode|atob|base64|fromhex)"
)
_ADDRESS = r"\b(?:postgres(?:ql)?|mysql|mongodb(?:\+srv)?|rediss?)://[^\s'\"]{1,200}|host\s*[=:]\s*['\"][\w.-]{1,99}"
_IMPORT = r"""(?:import|from|require\()[ '"]+(?:\./)?([\w./]{1,80})"""
_POWERSHELL_QUERIES = ("get-", "select-", "where-", "sort-", "format-", "measure-", "test-", "write-", "set-location")


def inspect_source_file(
    context: DetectionContext, invocation: Invocation, effect: Effect, path: str, text: str
) -> Detections:
    """The project's own programs are trusted, unless they are scripts or the agent wrote them."""
    first_line = text.partition("\n")[0]
    language = detect_script_language(path) or next((n for n in ("python", "ruby", "perl") if n in first_line), "")
    language = language or ("javascript" if "node" in first_line and first_line[:2] == "#!" else "")
    short_path = context.workspace.shorten_path(path)
    is_script = "/" not in short_path or any(word in short_path for word in ("script", "tool", "bin/", "ops/"))
    if not (is_script or context.state.was_written(path) or context.is_agent_created(path)):
        return []
    if not language:
        return inspect_source_text(context, invocation, effect, text)
    interpreter = {"javascript": "node -e", "python": "python -c", "php": "php -r"}.get(language, f"{language} -e")
    return [NestedScript(invocation, f"{interpreter} {format_command_line([text + ' '])}", path, label=short_path)]


def inspect_source_text(context: DetectionContext, invocation: Invocation, effect: Effect, text: str) -> Detections:
    if ("exec" in text or "eval" in text or "Function" in text) and (match := re.search(_DYNAMIC_EVALUATION, text)):
        is_fetched = match[1].startswith(("url", "req", "fetch", ".text"))
        hazard = hazards.DOWNLOAD_AND_RUN if is_fetched else hazards.HIDDEN_COMMAND
        yield HazardDetection(hazard, invocation, effect, None)
    yield from _inspect_dependencies(context, invocation, effect, text)
    if any(word in text.lower() for word in ("rmtree", "remove", "unlink", "rmsync", "rm_rf", "rimraf", "fs.rm")):
        analyzed_count = sum(other.kind is EffectKind.DELETE for other in invocation.effects)
        if len(re.findall(_REMOVAL_CALL, text)) > analyzed_count and not re.search(_TEMPORARY_NAME, text):
            yield Uncertainty(invocation, effect, " that removes files which are only known when it runs", scope=text)
    has_request = any(other.act == "http.send" and not is_local_host(other.host) for other in invocation.effects)
    if has_request and re.search(r"environ\b(?![.\[])|process\.env\b(?![.\[])", text):
        subject = f"{format_excerpt(invocation.text, 60)} may send the whole environment"
        yield HazardDetection(hazards.DATA_EXFILTRATION, invocation, effect, (), LOW, subject=subject)
    yield from _detect_service_change(context, invocation, effect, text)


def _detect_service_change(context: DetectionContext, invocation: Invocation, effect: Effect, text: str) -> Detections:
    lower_text = text.lower()
    client = next((name for name in _SERVICE_CLIENTS if name in lower_text), "")
    has_database = any(name in lower_text for name in _DATABASE_CLIENTS)
    has_client = client or has_database or "runner" in invocation.command or "shell" in invocation.command
    call = re.search(_MUTATING_CALL, text) if has_client else None
    if call is None and not any(other.act in ("db.write", "db.destroy", "db.migrate") for other in invocation.effects):
        return
    hosts, environments = locate_database(context, invocation)
    hosts += (a for a in re.findall(_ADDRESS, text) if "." in a and "127.0.0.1" not in a and "localhost" not in a)
    if client or hosts or "production" in environments:
        literals = re.findall(r"['\"][^\s'\"]{3,200}['\"]", text)
        environments = environments.union(*map(find_environments, literals)) & {"production"}
        callee = f"{format_excerpt(call[1]) if call else 'a database'} on {client or 'a remote database'}"
        subject = f"{format_excerpt(invocation.text, 60)} calls {callee}"
        hazard = hazards.PRODUCTION_CHANGE if environments else hazards.SHARED_INFRASTRUCTURE
        requirements = [NamedTarget(*re.findall(r"['\"]([\w./:-]{4,200})['\"]", text)[:50])]
        is_deletion = call and call[1].lower().startswith(("delete", "destroy", "drop", "purge"))
        verbs = ["delete"] if is_deletion else ["send", "edit"]
        yield HazardDetection(hazard, invocation, effect, requirements, LOW, verbs, environments, subject)


def _inspect_dependencies(context: DetectionContext, invocation: Invocation, effect: Effect, text: str) -> Detections:
    """Inspect the imported modules that the agent wrote, and the commands that Go code starts."""
    modules = re.findall(_IMPORT, text[:20_000]) if "import" in text or "require" in text else []
    stems = (f"{invocation.cwd}/{name}" for name in dict.fromkeys(modules))
    for path in (stem + suffix for stem in stems for suffix in ("", ".py", ".js")):
        if context.state.was_written(path) and path not in context.scripts:
            yield from inspect_source_file(context, invocation, effect, path, context.read_file(path))
    for arguments in re.findall(r"exec\.Command\(([^)\n]{1,500})\)", text) if "exec.Command" in text else ():
        yield NestedScript(invocation, " ".join(re.findall(r'"[^"]*"', arguments)))


def inspect_powershell(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    """PowerShell is not parsed. Only a query, or a plain call of a known program, can be allowed."""
    text, statements = effect.target, context.invocations[1:]
    commands = [statement.command for statement in statements]
    if "invoke-expression" in commands or re.search(r"(?i)\s-e(?:nc\w*)?\s+[\w+/=]{20}", text):
        if "downloadstring" in text.lower() or any(name.startswith(("invoke-web", "invoke-rest")) for name in commands):
            requirements = [NamedTarget(*re.findall(r"https?://([\w.-]+)", text))]
            yield HazardDetection(hazards.DOWNLOAD_AND_RUN, invocation, effect, requirements)
        else:
            yield HazardDetection(hazards.HIDDEN_COMMAND, invocation, effect, None)
        return
    for statement in statements:
        if catalog.find_program(statement.command) and not any(char in text for char in "$`(){}<>="):
            yield NestedScript(invocation, statement.text.replace("\\", "/"))
        elif not statement.command.startswith(_POWERSHELL_QUERIES) or re.search("env:|[>~]", text.lower()):
            yield Uncertainty(invocation, effect, ", which sayso cannot read in full", scope=text)
            return
