"""python with_langchain.py MODEL TASK"""

import subprocess
import sys

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from sayso import Gate
from sayso.integrations.langchain import Guard


def shell(command: str) -> str:
    """Runs a shell command."""
    return subprocess.getoutput(command)


gate = Gate(".")
gate.declare_tool("shell", shell="command")
agent = create_agent(sys.argv[1], [shell], middleware=[Guard(gate)], checkpointer=InMemorySaver())

thread = {"configurable": {"thread_id": "1"}}
state = agent.invoke({"messages": [sys.argv[2]]}, thread)
while interrupts := state.get("__interrupt__"):
    approvals = {interrupt.id: input(f"{interrupt.value['description']} Allow? ") == "y" for interrupt in interrupts}
    decisions = {id: {"type": "approve" if approvals[id] else "reject"} for id in approvals}
    state = agent.invoke(Command(resume=decisions), thread)
print(state["messages"][-1].text)
