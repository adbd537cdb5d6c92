"""Policies for tests: written out, or generated over a domain small enough to search by brute force."""

import itertools
import json

from sayso.analysis import policies
from sayso.analysis.call_syntax import ShortCall
from sayso.model import Mode, Verdict

_WORDS = ("a", "b", "ab")
_NAMES = ("a", "b", "a.k", "b.k", "ab")
_HOSTS = ("a.io", "b.io", "a.a.io", "b.a.io", "a.b.a.io", "a.org", "z.io", "z.a.io", "z.z.a.io", "z.org")
_MCP_TOOLS = ("mcp__s__get_a", "mcp__s__get_z", "mcp__s__put", "mcp__s__z", "mcp__t__get_a", "mcp__t__z", "mcp__z__z")
MODES = (Mode.MANUAL, Mode.BYPASS, Mode.AUTO)


def build_policy(project, content=None, layer="flag", **permissions):
    return policies.load_single_file(
        json.dumps(content or {"permissions": permissions}, indent=2), "settings.json", project, layer
    )


def _generate_command_rule(random):
    words = [random.choice(("foo", "foo", "bar", "fo*", "*"))]
    words += random.choices((*_WORDS, "*", "a*", "*b"), k=random.randint(0, 2))
    return f"Bash({' '.join(words)}{random.choice(('', ' *', ':*', '*'))})".replace("**", "*")


def _generate_path_rule(random):
    names = random.choices((*_NAMES, "*", "*.k", "a*", "**", "?", "[ab].k"), k=random.randint(1, 2))
    prefix = random.choice(("", "", "./", "/", "!", "~/"))
    return f"{random.choice(('Read', 'Edit'))}({prefix}{'/'.join(names)}{random.choice(('', '', '/**'))})"


def _generate_domain_rule(random):
    return f"WebFetch(domain:{random.choice(('a.io', 'b.io', '*.a.io', '*.io', 'a.*', 'a.a.io', '*'))})"


def _generate_tool_rule(random):
    return random.choice(("mcp__s", "mcp__s__*", "mcp__s__get_*", "mcp__s__get_a", "mcp__s__put", "mcp__t", "mcp__*"))


def _iter_command_calls():
    for program, count in itertools.product(("foo", "bar", "fooz", "zed"), range(4)):
        for words in itertools.product((*_WORDS, "z", "az", "zb") if count < 3 else ("a", "b", "z"), repeat=count):
            yield ShortCall.from_subject("Bash", " ".join((program, *words)))


def _iter_path_calls():
    for prefix, count in itertools.product(("", "~/"), range(1, 4)):
        for names in itertools.product((*_NAMES, "z", "zz.k") if count < 3 else ("a", "b.k", "zz"), repeat=count):
            yield from (ShortCall.from_subject(tool, prefix + "/".join(names)) for tool in ("Read", "Write"))


# For each kind of rule: its generator, and every call in its domain.
KINDS = {
    "commands": (_generate_command_rule, list(_iter_command_calls())),
    "paths": (_generate_path_rule, list(_iter_path_calls())),
    "domains": (_generate_domain_rule, [ShortCall.from_subject("WebFetch", f"https://{host}/") for host in _HOSTS]),
    "tools": (_generate_tool_rule, [ShortCall(name, {}) for name in _MCP_TOOLS]),
}


def generate_policy(random, kind, max_rule_count=3):
    return {verdict: [KINDS[kind][0](random) for _ in range(random.randint(0, max_rule_count))] for verdict in Verdict}


def generate_policy_pair(random, kind):
    """Return a policy, and the same with a rule or two added, dropped or moved."""
    old = generate_policy(random, kind)
    new = {verdict: list(rules) for verdict, rules in old.items()}
    for _ in range(random.randint(1, 2)):
        source, target = (new[random.choice(list(Verdict))] for _ in range(2))
        rule = source.pop(random.randrange(len(source))) if source and random.random() < 0.6 else None
        if rule is None or random.random() < 0.3:
            target.insert(random.randint(0, len(target)), rule or KINDS[kind][0](random))
    return old, new


def is_looser(old, new, call, mode):
    get_rank = list(Verdict).index
    old_rank = get_rank(old.gate.preview(*call, mode=mode).verdict)
    return old_rank > 0 and get_rank(new.gate.preview(*call, mode=mode).verdict) < old_rank


def find_widening_by_brute_force(old, new, kind):
    """Return a call of the domain on which `new` is more permissive, with its mode."""
    return next(((call, mode) for mode in MODES for call in KINDS[kind][1] if is_looser(old, new, call, mode)), None)
