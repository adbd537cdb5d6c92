"""Generates docs/chat.svg from the real chat screen and a scripted model. From the root: `python -m docs.picture`."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from tests.support.mock_model import Call
from tests.support.project import ProjectFixture
from tests.support.screens import open_chat

LOOP = "    total = 0\n    for item in items:\n        total += item.price\n    return total\n"
SUM = "    return sum(item.price for item in items)\n"
SCRIPT = [
    Call("Edit", {"file_path": "src/cart.py", "old_string": LOOP, "new_string": SUM}),
    Call("Bash", {"command": "grep -rn PRICE ."}),
    ["That would read `.env`, so I'll search only the source.", Call("Bash", {"command": "grep -rn PRICE src"})],
    Call("Bash", {"command": "npm test && git commit -am 'Simplify the total'"}),
]


async def capture_screenshot(fixture):
    fixture.project = fixture.home / "shop"
    fixture.write({"src/cart.py": f"PRICE_DIGITS = 2\n\ndef total(items):\n{LOOP}", ".env": "PRICE_KEY=1\n"})
    fixture.write_settings(deny=["Read(.env)"])
    fixture.commit()
    async with open_chat(fixture, SCRIPT, "acceptEdits", size=(100, 34), model="local:scripted") as driver:
        await driver.send_message("Simplify the cart's total, check who uses the price settings, and commit")
        await driver.wait_for_question("Run this command?", "grep -rn PRICE src", "waiting for your answer")
        await asyncio.sleep(1)
        return driver.app.export_screenshot(simplify=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ.pop("NO_COLOR", None)
        svg = asyncio.run(capture_screenshot(ProjectFixture(Path(temporary_directory).resolve())))
    # The export asks a font host for its typeface; use the reader's monospace font instead.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    Path(__file__).with_name("chat.svg").write_text(svg.replace("⏵", "▸"))  # few browser fonts have the first
