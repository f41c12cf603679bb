"""An OpenAI Agents SDK agent whose shell tool is behind a gate.

A scripted model stands in for the LLM, and the tool only says what it would run.
"""

import smtguard
from agents import Agent, RunConfig, Runner, ToolCallOutputItem, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call


@smtguard.gate("cli", {"cwd": "/home/dev/app", "home": "/home/dev"})
async def shell(command: str) -> str:
    """Runs a shell command."""
    return f"would run: {command}"


model = ScriptedModel(
    [
        [function_call("shell", {"command": "cd dist; rm -rf ./*"}, call_id="1")],
        [function_call("shell", {"command": "cd dist && rm -rf ./*"}, call_id="2")],
        [assistant_message("I emptied dist.")],
    ]
)
agent = Agent(name="Cleaner", model=model, tools=[function_tool(shell)])
result = Runner.run_sync(agent, "Empty the dist folder.", run_config=RunConfig(tracing_disabled=True))
for item in result.new_items:
    if isinstance(item, ToolCallOutputItem):
        print(item.output)
