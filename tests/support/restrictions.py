"""A committed project for the tests of registered restrictions."""

from tests.support.project import ProjectFixture

FILES = {
    "README.md": "# Example\n",
    "package.json": '{"scripts": {"deploy": "echo deploy", "test": "vitest run"}}',
    "package-lock.json": "{}",
    "src/api/routes.py": "ROUTES = []\n",
    "src/api/notes.md": "Notes\n",
    "src/api/worker_link": {"symlink": "../worker"},
    "src/api/main_link.py": {"symlink": "../worker/main.py"},
    "src/worker/main.py": "LIMIT = 10\n",
    "docs/guide.md": "Guide\n",
}


def create_project(directory):
    fixture = ProjectFixture(directory.resolve())
    fixture.write(FILES)
    fixture.commit()
    return fixture


def check_command(gate, command):
    return gate.check("Bash", {"command": command})
