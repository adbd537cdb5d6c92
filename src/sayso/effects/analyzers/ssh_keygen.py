"""ssh-keygen, whose `-f` is read, edited or written according to its other options."""

from sayso.effects.analyzers.common import concat_words
from sayso.model import EffectKind
lazy from sayso.effects.builder import InvocationBuilder


def analyze_keygen(builder: InvocationBuilder) -> None:
    key_type = "".join(builder.get_option_values("-t")[-1:]) or "ed25519"
    default_name = "known_hosts" if builder.has_option("-R", "-F", "-H") else f"id_{key_type}"
    for file in builder.code or [f"{builder.workspace.home}/.ssh/{default_name}"]:
        if builder.has_option("-R", "-H", "-p"):
            builder.apply_role("edit", file)
        elif builder.has_option("-l", "-y", "-F"):
            builder.apply_role("read", file)
        else:
            builder.add_path_effect(EffectKind.WRITE, file)
            builder.add_path_effect(EffectKind.WRITE, concat_words(file, ".pub"))
