"""Java, and the goals and tasks of its build tools."""

from sayso.patterns import match_wildcard
from sayso.shell.values import is_known
lazy from sayso.effects.builder import InvocationBuilder

# The first operation with a matching pattern applies. A Maven goal includes its plug-in's name, without the colon.
_GOALS = (
    ("run.build", "publish*local*"),
    ("db.destroy", "flywayclean liquibasedropall dropall"),
    ("db.migrate", "flywaymigrate flywayrepair liquibaseupdate liquibaserollback*"),
    ("package.publish", "deploy deploydeploy* *publish* upload* releaseperform release jib jibbuild dockerpush*"),
    ("project.clean", "clean"),
    ("run.format", "spotlessapply *format scalafmt*"),
    ("run.test", "test test*test integration-test integrationtest testonly verify check connected*test"),
    ("run.check", "lint* *check checkstyle* detekt validate"),
    ("run.serve", "bootrun spring-bootrun quarkusdev"),
    ("run.build", "build assemble* compile* test-compile package install jar bootjar shadowjar classes javadoc"),
    ("run.inspect", "tasks help* dependencies dependencytree dependencylist projects properties"),
)


def analyze_java(builder: InvocationBuilder) -> None:
    # System properties and heap options have attached values, which the program data cannot declare.
    builder.remove_unknown_options(lambda option: option.startswith(("-D", "-Xm", "-Xs")))
    if builder.operands and not builder.has_option("-jar", "-m"):
        builder.apply_role("run" if builder.operands[0].endswith(".java") else "run.module", builder.operands[0])


def analyze_goals(builder: InvocationBuilder) -> None:
    is_maven = builder.invocation.command == "mvn"
    for goal in builder.operands or [""]:
        name = (goal.replace(":", "") if is_maven else goal.rpartition(":")[2]).lower() if is_known(goal) else ""
        matches = (operation for operation, globs in _GOALS for glob in globs.split() if match_wildcard(glob, name))
        if operation := next(matches, None):
            builder.add_operation(operation)
        else:
            builder.add_operation("run.task", goal)
