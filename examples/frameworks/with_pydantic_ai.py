"""python with_pydantic_ai.py MODEL TASK"""

import subprocess
import sys

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults

from sayso import Gate
from sayso.integrations.pydantic_ai import Guard


def shell(command: str) -> str:
    """Runs a shell command."""
    return subprocess.getoutput(command)


gate = Gate(".")
gate.declare_tool("shell", shell="command")
agent = Agent(sys.argv[1], tools=[shell], capabilities=[Guard(gate)], output_type=[str, DeferredToolRequests])

result = agent.run_sync(sys.argv[2])
while isinstance(result.output, DeferredToolRequests):
    requests = result.output.metadata.items()
    answers = {call_id: input(f"{metadata['reason']} Allow? ") == "y" for call_id, metadata in requests}
    approvals = DeferredToolResults(approvals=answers)
    result = agent.run_sync(message_history=result.all_messages(), deferred_tool_results=approvals)
print(result.output)
