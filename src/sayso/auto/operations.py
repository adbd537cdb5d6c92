"""The operations that need no detector, and the verbs by which a user requests each operation."""

lazy from sayso.model import Effect


def parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These change so little that plan mode allows them too.
READ_ONLY_OPERATIONS = parse_words(
    "run.build run.test run.check run.inspect run.environment git.fetch forge.read registry.read cloud.read "
    "cluster.read infra.plan"
)
ROUTINE_OPERATIONS = parse_words(
    "run.format run.generate run.serve run.interactive run.container run.container-exec deps.remove git.branch "
    "git.branch-delete git.switch git.merge git.rebase git.stash git.worktree git.maintain project.clean project.edit "
    "process.session desktop.open desktop.clipboard container.build unknown.repository"
)

# Each row has verbs, and the operations that they request.
_VERB_GROUPS = (
    ("build", "run.build container.build"),
    ("test", "run.test"),
    ("format", "run.format system.disk"),
    ("serve", "run.serve net.listen"),
    ("agent", "run.agent run.unguarded-agent"),
    ("install", "deps.install deps.remove"),
    ("install dependency", "deps.add deps.global system.package"),
    ("commit", "git.commit"),
    ("commit amend", "git.amend"),
    ("branch", "git.branch git.switch"),
    ("delete", "git.branch-delete git.branch-force git.worktree-force project.clean db.destroy"),
    ("merge", "git.merge"),
    ("rebase", "git.rebase"),
    ("rebase rewrite", "git.rewrite"),
    ("discard", "git.discard"),
    ("discard delete", "git.clean git.stash-drop"),
    ("stash", "git.stash"),
    ("rewrite", "git.prune"),
    ("remote", "git.remote"),
    ("configure", "git.config system.config tool.config policy.change"),
    ("skip", "git.skip-hooks tool.insecure"),
    ("network", "git.fetch http.get net.probe forge.read registry.read cloud.read cluster.read infra.plan"),
    ("network", "remote.download net.scan forge.write forge.workflow forge.repository cluster.node payment.change"),
    ("push", "git.push"),
    ("push force-push", "git.force-push"),
    ("push delete", "git.delete-remote"),
    ("edit", "project.edit db.write"),
    ("stop", "process.kill container.manage system.service system.power"),
    ("stop delete", "container.remove container.destroy"),
    ("sudo", "system.root"),
    ("schedule", "system.schedule"),
    ("grant", "system.account system.open-permissions"),
    ("configure skip grant", "system.firewall"),
    ("connect", "tool.login db.session"),
    ("read", "db.read db.dump"),
    ("network send", "http.send remote.upload storage.upload"),
    ("network delete", "http.delete forge.delete package.unpublish infra.destroy cloud.delete storage.delete"),
    ("network delete", "storage.delete-many cluster.delete"),
    ("network connect", "net.connect net.forward remote.shell remote.run"),
    ("network test", "net.load"),
    ("network tunnel", "net.tunnel"),
    ("network send comment", "message.send"),
    ("network close", "forge.close"),
    ("network merge", "forge.merge"),
    ("network approve", "forge.approve"),
    ("network skip", "forge.bypass"),
    ("network publish", "forge.release package.publish"),
    ("network public send", "share.public"),
    ("network deploy", "deploy.preview deploy.release deploy.production cluster.intercept"),
    ("network apply deploy", "infra.apply"),
    ("network edit", "infra.state"),
    ("network configure create edit stop deploy", "cloud.change"),
    ("network configure create edit stop deploy apply", "cluster.change"),
    ("network delete stop", "cluster.wide"),
    ("network grant", "access.grant"),
    ("network configure", "secret.write dns.change flag.change"),
    ("run", "db.script"),
    ("migrate", "db.migrate"),
    ("show", "secret.environment secret.variable secret.print"),
)
VERBS_BY_OPERATION = frozendict({**dict.fromkeys(names.split(), verbs) for verbs, names in _VERB_GROUPS})
_VERBS_BY_PATH_KIND = frozendict(read="read", list="", write="edit create", delete="edit delete")


def list_operation_verbs(effect: Effect) -> list[str]:
    return _VERBS_BY_PATH_KIND.get(effect.kind, VERBS_BY_OPERATION.get(effect.act, "")).split()
