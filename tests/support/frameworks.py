"""One agent in each framework, behind a gate and connected to a mock model, with one driver interface.

`send_prompt` runs a prompt to its end. `answer` receives each ask's tool, and returns whether the user allows it.
"""

import asyncio


class Driver:
    def __init__(self, gate, model, **options):
        self.ran, self.asked = [], []

        def shell(command: str) -> str:
            """Runs a command."""
            self.ran.append(command)
            if command == "make fail":
                raise RuntimeError("it broke")
            return f"ran {command}"

        def save(path: str) -> str:
            """Saves a file."""
            self.ran.append(path)
            return "saved"

        def download(url: str) -> str:
            """Fetches a page."""
            self.ran.append(url)
            return "fetched"

        def undeclared(word: str) -> str:
            """Is not declared."""
            self.ran.append(word)
            return "done"

        gate.declare_tool("shell", shell="command")
        gate.declare_tool("save", write="path")
        gate.declare_tool("download", fetch="url")
        self.history = []
        self.build_agent(gate, model.url + "/v1", [shell, save, download, undeclared], options)

    def send_prompt(self, prompt, answer=lambda tool: True):
        def record_question(tool):
            self.asked.append(tool)
            return answer(tool)

        return asyncio.run(self.run_prompt(prompt, record_question))


def _create_client(url):
    from openai import AsyncOpenAI

    return AsyncOpenAI(base_url=url, api_key="made-up", default_headers={"Connection": "close"})


class PydanticAi(Driver):
    def build_agent(self, gate, url, tools, options):
        from pydantic_ai import Agent, DeferredToolRequests
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        from sayso.integrations.pydantic_ai import Guard

        model = OpenAIChatModel("mock", provider=OpenAIProvider(openai_client=_create_client(url)))
        guards = [Guard(gate, **options)]
        self.agent = Agent(model, tools=tools, capabilities=guards, output_type=[str, DeferredToolRequests])

    async def run_prompt(self, prompt, answer):
        from pydantic_ai import DeferredToolResults

        result = await self.agent.run(prompt, message_history=self.history)
        while not isinstance(result.output, str):
            answers = DeferredToolResults(
                approvals={c.tool_call_id: answer(c.tool_name) for c in result.output.approvals}
            )
            result = await self.agent.run(message_history=result.all_messages(), deferred_tool_results=answers)
        self.history = result.all_messages()
        return result.output


class OpenAiAgents(Driver):
    def build_agent(self, gate, url, tools, options):
        from agents import Agent, OpenAIChatCompletionsModel, function_tool, set_tracing_disabled

        from sayso.integrations.openai_agents import guard

        set_tracing_disabled(True)
        model = OpenAIChatCompletionsModel("mock", _create_client(url))
        self.agent = guard(Agent("Coder", model=model, tools=list(map(function_tool, tools))), gate, **options)

    async def run_prompt(self, prompt, answer):
        from agents import Runner, RunState

        result = await Runner.run(self.agent, [*self.history, {"role": "user", "content": prompt}])
        while result.interruptions:
            state = await RunState.from_string(self.agent, result.to_state().to_string())
            for call in state.get_interruptions():
                (state.approve if answer(call.name) else state.reject)(call)
            result = await Runner.run(self.agent, state)
        self.history = result.to_input_list()
        return result.final_output


class LangChain(Driver):
    def build_agent(self, gate, url, tools, options):
        from langchain.agents import create_agent
        from langchain_openai import ChatOpenAI
        from langgraph.checkpoint.memory import InMemorySaver

        from sayso.integrations.langchain import Guard

        model = ChatOpenAI(model="mock", base_url=url, api_key="made-up", default_headers={"Connection": "close"})
        self.agent = create_agent(model, tools, middleware=[Guard(gate, **options)], checkpointer=InMemorySaver())

    async def invoke_agent(self, input, thread):
        return self.agent.invoke(input, thread)

    async def run_prompt(self, prompt, answer):
        from langgraph.types import Command

        def build_response(response):
            return response if isinstance(response, dict) else {"type": "approve" if response else "reject"}

        thread = {"configurable": {"thread_id": "1"}}
        state = await self.invoke_agent({"messages": [*self.history, prompt]}, thread)
        while interrupts := state.get("__interrupt__"):
            state = await self.invoke_agent(
                Command(resume={a.id: build_response(answer(a.value["name"])) for a in interrupts}), thread
            )
        self.history = state["messages"]
        return state["messages"][-1].text


class AsyncLangChain(LangChain):
    async def invoke_agent(self, input, thread):
        return await self.agent.ainvoke(input, thread)
