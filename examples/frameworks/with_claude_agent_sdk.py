"""python with_claude_agent_sdk.py TASK [PATH OF claude]"""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, ResultMessage

from sayso import Gate
from sayso.integrations.claude_agent_sdk import guard


def prompt_user(request):
    return input(f"{request.subject}\n{request.decision.reason} Allow? ") == "y"


async def main(task, cli_path=None):
    options = ClaudeAgentOptions(permission_mode="default", cli_path=cli_path)
    async with ClaudeSDKClient(guard(options, Gate("."), prompt_user)) as client:
        await client.query(task)
        async for message in client.receive_response():
            if isinstance(message, ResultMessage):
                print(message.result or "Stopped.")


asyncio.run(main(*sys.argv[1:]))
