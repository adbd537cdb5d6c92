"""Selects the detector for an effect. The imports are lazy, so that a call loads only the detectors that it needs."""

lazy from collections.abc import Callable

lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import Detections

lazy from sayso.auto.detectors import cloud, commits, containers, databases, forge, git, network, packages  # isort: skip
lazy from sayso.auto.detectors import programs, pushes, scripts, secrets, system, tasks, tools
lazy from sayso.model import Effect, Invocation

type Detector = Callable[[DetectionContext, Invocation, Effect], Detections]

# Each row has operations, and a function that imports their detector.
_ROWS: tuple[tuple[str, Callable[[], Detector]], ...] = (
    ("forge.release package.publish", lambda: cloud.detect_publishing),
    ("forge.delete package.unpublish infra.destroy cloud.delete", lambda: cloud.detect_deletion),
    ("storage.delete storage.delete-many cluster.delete", lambda: cloud.detect_deletion),
    ("deploy.preview", lambda: cloud.inspect_preview),
    ("deploy.release deploy.production infra.apply infra.state", lambda: cloud.detect_change),
    ("cloud.change cluster.change", lambda: cloud.detect_change),
    ("cluster.wide", lambda: cloud.detect_cluster_wide_change),
    ("cluster.node access.grant secret.write dns.change", lambda: cloud.detect_named_change),
    ("cluster.intercept", lambda: cloud.detect_interception),
    ("flag.change", lambda: cloud.detect_flag_change),
    ("payment.change", lambda: cloud.detect_payment),
    ("git.stage", lambda: commits.inspect_staging),
    ("git.commit", lambda: commits.inspect_commit),
    ("git.amend", lambda: commits.inspect_amend),
    ("container.manage", lambda: containers.inspect_management),
    ("container.remove", lambda: containers.inspect_removal),
    ("container.destroy", lambda: containers.inspect_destruction),
    ("db.read db.dump", lambda: databases.detect_production_read),
    ("db.session db.write db.migrate db.destroy", lambda: databases.detect_change),
    ("db.script", lambda: databases.inspect_sql_script),
    ("message.send", lambda: forge.inspect_message),
    ("forge.write", lambda: forge.inspect_write),
    ("forge.close", lambda: forge.inspect_close),
    ("forge.merge forge.approve", lambda: forge.detect_merge),
    ("forge.bypass", lambda: forge.detect_bypass),
    ("forge.workflow", lambda: forge.inspect_workflow),
    ("forge.repository", lambda: forge.inspect_repository_change),
    ("share.public", lambda: forge.detect_sharing),
    ("git.branch-force", lambda: git.detect_branch_loss),
    ("git.rewrite git.prune", lambda: git.detect_history_rewrite),
    ("git.discard", lambda: git.detect_discarded_changes),
    ("git.clean", lambda: git.detect_cleaned_files),
    ("git.stash-drop", lambda: git.detect_stash_loss),
    ("git.config", lambda: git.inspect_config_change),
    ("git.worktree-force", lambda: git.detect_worktree_loss),
    ("http.get net.probe", lambda: network.inspect_fetch),
    ("remote.download", lambda: network.inspect_download),
    ("http.send http.delete net.connect", lambda: network.inspect_request),
    ("net.scan", lambda: network.inspect_scan),
    ("net.load", lambda: network.inspect_load_test),
    ("net.tunnel", lambda: network.detect_tunnel),
    ("net.forward remote.shell remote.run", lambda: network.inspect_remote_session),
    ("remote.upload storage.upload", lambda: network.inspect_upload),
    ("run.package", lambda: packages.inspect_package_run),
    ("deps.install", lambda: packages.inspect_install_hooks),
    ("deps.add deps.global", lambda: packages.inspect_added_package),
    ("deps.registry", lambda: packages.detect_registry_bypass),
    ("run.module", lambda: programs.inspect_module),
    ("run.agent system.package tool.config tool.login net.listen", lambda: programs.report_uncertain_effect),
    ("policy.change", lambda: programs.detect_policy_change),
    ("shell.state unknown.variable", lambda: programs.inspect_variable),
    ("unknown.program unknown.subcommand", lambda: programs.inspect_unknown_program),
    ("unknown.option unknown.operand unknown.value", lambda: programs.inspect_unknown_argument),
    ("git.remote", lambda: pushes.detect_new_remote),
    ("git.push", lambda: pushes.inspect_push),
    ("git.force-push", lambda: pushes.detect_force_push),
    ("git.delete-remote", lambda: pushes.detect_remote_deletion),
    ("run.file", lambda: scripts.inspect_file_run),
    ("run.code", lambda: scripts.inspect_inline_code),
    ("unreadable.command unreadable.syntax", lambda: scripts.inspect_unreadable_command),
    ("secret.environment secret.variable secret.print", lambda: secrets.detect_printed_secret),
    ("run.unguarded-agent run.privileged-container", lambda: system.detect_unsafe_option),
    ("git.skip-hooks", lambda: system.detect_skipped_hooks),
    ("process.kill", lambda: system.inspect_kill),
    ("process.keys", lambda: system.inspect_sent_keys),
    ("system.root", lambda: system.report_root_command),
    ("system.service", lambda: system.report_service_change),
    ("system.schedule system.config system.account system.firewall", lambda: system.detect_system_change),
    ("system.disk system.power system.open-permissions", lambda: system.detect_system_change),
    ("tool.insecure", lambda: system.detect_insecure_option),
    ("run.task", lambda: tasks.inspect_task),
    ("unknown.tool", lambda: tools.inspect_unknown_tool),
)
DETECTOR_LOADERS = frozendict({operation: load for operations, load in _ROWS for operation in operations.split()})


def select_detector(operation: str) -> Detector:
    """An operation that has no row is uncertain."""
    return DETECTOR_LOADERS[operation]() if operation in DETECTOR_LOADERS else programs.report_uncertain_effect
