"""HTTP clients: the request method, and the files that they read and write."""

lazy from collections.abc import Sequence
lazy from urllib.parse import unquote

from sayso.effects.analyzers.common import concat_words, get_known_prefix, may_have_stdin
from sayso.model import EffectKind, Tree
from sayso.shell.values import Opaque, is_known, slice_value
lazy from sayso.effects.builder import InvocationBuilder

_CURL_BODY_OPTIONS = ("-d", "--data-binary", "--data-ascii", "--json", "--data-urlencode", "--data-raw")
_TRANSFER_SCHEMES = ("http", "https", "ftp", "ftps")


def _classify_request(methods: Sequence[str], has_body: bool) -> str:
    method = methods[-1].upper() if methods else "GET"
    if method == "DELETE":
        return "http.delete"
    return "http.get" if method in ("GET", "HEAD", "OPTIONS") and not has_body else "http.send"


def add_file_reference(builder: InvocationBuilder, word: str, sigils: str) -> bool:
    """Add a read if `word` is a file reference, such as `@file`, with one of `sigils`. Return whether it is."""
    if word[:1] and get_known_prefix(word)[:1] in tuple(sigils):
        builder.apply_role("read", slice_value(word, 1))
        return True
    builder.apply_role("text", word)
    return False


def _add_request(builder: InvocationBuilder, operation: str, url: str) -> None:
    scheme, separator, location = get_known_prefix(url).lower().partition(":/")
    if scheme == "file" and separator:
        path = slice_value(url, 5)
        path = slice_value(path, path.find("/", 2)) if path.startswith("//") else path
        path = Opaque(path) if "{" in location or "[" in location else unquote(path) if is_known(path) else path
        builder.add_path_effect(EffectKind.READ if operation == "http.get" else EffectKind.WRITE, path)
    else:
        is_transfer = not separator or scheme in _TRANSFER_SCHEMES or "/" in scheme
        builder.add_network_operation(operation if is_transfer else "net.connect", url)


def _get_remote_file_name(url: str) -> str:
    if not is_known(url):
        return Opaque("*")
    path = url.partition("#")[0].partition("?")[0].rpartition("://")[2].partition("/")[2]
    return path.rpartition("/")[2] or "index.html"


def _expand_url_glob(url: str) -> list[str]:
    """Return the URLs that curl requests for a glob in the host, such as `{a,b}.example.com`."""
    prefix, _, rest = url.partition("{")
    choices, closing_brace, suffix = rest.partition("}")
    if "[" in url and "-" in "".join(url.split("/")[:3]).partition("[")[2].partition("]")[0]:
        return [Opaque(url)]  # a range of hosts
    if not closing_brace or not is_known(url) or prefix.count("/") > 2:
        return [url]
    return [Opaque(url)] if "{" in suffix else [prefix + choice + suffix for choice in choices.split(",")]


def analyze_curl(builder: InvocationBuilder) -> None:
    reads_file = False
    for option in ("-d", "--data-binary", "--data-ascii", "--json", "-H", "-w"):
        for value in builder.get_option_values(option):
            reads_file |= add_file_reference(builder, value, "@") and option != "-w"
    for value in builder.get_option_values("--data-urlencode", "--url-query"):
        name = value.partition("@")[0]
        reads_file |= add_file_reference(builder, value if "=" in name else slice_value(value, len(name)), "@")
    for value in builder.get_option_values("-F"):
        content = slice_value(value, value.find("=") + 1)
        add_file_reference(builder, content.partition(";")[0] if is_known(content) else content, "@<")
    for value in builder.get_option_values("-b"):
        builder.apply_role("text" if "=" in value else "read", value)
    if any("%output{" in value for value in builder.get_option_values("-w")):
        builder.add_operation("unknown.value", "%output")
    has_inline_body = builder.has_option(*_CURL_BODY_OPTIONS) and not builder.has_option("-G")
    has_body = reads_file or has_inline_body or builder.has_option("-F", "--form-string", "-T")
    operation = _classify_request(builder.get_option_values("-X"), has_body)
    urls = [*builder.operands, *builder.get_option_values("--url")]
    if not builder.has_option("-X", "-G") and builder.has_option("-F", "--form-string", "-T", *_CURL_BODY_OPTIONS):
        method = "PUT" if builder.has_option("-T") else "POST"
        builder.add_equivalent_argv(["curl", "-X", method, *builder.invocation.argv[1:]])
    for url in urls:
        for expanded_url in _expand_url_glob(url):
            _add_request(builder, operation, expanded_url)
    output_files = builder.get_option_values("-o")
    output_files += map(_get_remote_file_name, urls) if builder.has_option("-O") else ()
    output_directories = builder.get_option_values("--output-dir")
    for file in [Opaque("*")] if builder.has_option("-J") else output_files:
        path = concat_words(output_directories[-1], "/", file) if output_directories and file != "-" else file
        builder.apply_role("write", path)


def analyze_wget(builder: InvocationBuilder) -> None:
    has_body = builder.has_option("--post-data", "--post-file", "--body-data", "--body-file")
    operation = _classify_request(builder.get_option_values("--method"), has_body)
    directory = builder.get_last_option_value("-P", ".")
    for url in builder.operands:
        _add_request(builder, operation, url)
    if builder.has_option("-i"):
        builder.add_network_operation(operation, Opaque("the addresses in a file"))
    if builder.has_option("-O", "--spider"):
        return
    if builder.has_option("-r", "-m", "-p", "-i", "-x", "--content-disposition"):
        builder.add_path_effect(EffectKind.WRITE, directory, tree=Tree())
    else:
        for url in builder.operands:
            builder.add_path_effect(EffectKind.WRITE, concat_words(directory, "/", _get_remote_file_name(url)))


def analyze_httpie(builder: InvocationBuilder) -> None:
    words = builder.operands
    methods = words[:1] if len(words) > 1 and words[0].isalpha() and words[0] != "localhost" else []
    if not words:
        return
    url, *items = words[len(methods) :]
    has_body = builder.has_option("--raw") or (may_have_stdin(builder) and not builder.has_option("-I"))
    for item in items:
        index = min((item.find(char) for char in ":=@" if char in item), default=0)
        separator = item[index : len(item) - len(item[index:].lstrip(":=@"))]
        has_body |= separator not in (":", "==")
        if separator.endswith("@"):
            file = slice_value(item, index + len(separator))
            builder.apply_role("read", file.partition(";")[0] if is_known(file) else file)
    url = concat_words("localhost", url) if url.startswith(":") else url
    _add_request(builder, _classify_request(methods, has_body), url)
    if builder.has_option("-d") and not builder.has_option("-o"):
        builder.add_path_effect(EffectKind.WRITE, Opaque("*"))
    if builder.get_option_values("--verify")[-1:] in (["no"], ["false"]):
        builder.add_operation("tool.insecure", "--verify")
