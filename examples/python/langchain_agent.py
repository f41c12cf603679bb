"""A LangChain agent whose shell tool is behind a gate.

A scripted model stands in for the LLM, and the tool only says what it would run.
"""

# mypy: allow-subclassing-any
from typing import Any

import smtguard
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage


@smtguard.gate("cli", {"cwd": "/home/dev/app", "home": "/home/dev"})
def shell(command: str) -> str:
    """Runs a shell command."""
    return f"would run: {command}"


class ScriptedModel(FakeMessagesListChatModel):
    def bind_tools(self, *_: Any, **__: Any) -> "ScriptedModel":
        return self


model = ScriptedModel(
    responses=[
        AIMessage("", tool_calls=[{"id": "1", "name": "shell", "args": {"command": "cd dist; rm -rf ./*"}}]),
        AIMessage("", tool_calls=[{"id": "2", "name": "shell", "args": {"command": "cd dist && rm -rf ./*"}}]),
        AIMessage("I emptied dist."),
    ]
)
result = create_agent(model, tools=[shell]).invoke({"messages": [HumanMessage("Empty the dist folder.")]})
for message in result["messages"]:
    if isinstance(message, ToolMessage):
        print(message.content)
