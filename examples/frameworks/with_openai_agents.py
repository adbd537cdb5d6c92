"""python with_openai_agents.py MODEL TASK"""

import subprocess
import sys

from agents import Agent, Runner, function_tool

from sayso import Gate
from sayso.integrations.openai_agents import guard


@function_tool
def shell(command: str) -> str:
    """Runs a shell command."""
    return subprocess.getoutput(command)


gate = Gate(".")
gate.declare_tool("shell", shell="command")
agent = guard(Agent("Coder", model=sys.argv[1], tools=[shell]), gate)

result = Runner.run_sync(agent, sys.argv[2])
while result.interruptions:
    state = result.to_state()
    for call in result.interruptions:
        (state.approve if input(f"{call.name} {call.arguments!r}: allow? ") == "y" else state.reject)(call)
    result = Runner.run_sync(agent, state)
print(result.final_output)
